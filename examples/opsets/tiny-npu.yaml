# An accelerator that has a few of WebNN's operators, in float32 and float16, up to rank 4.
name: tiny-npu
version: "1"
based_on: webnn
tensors: {dtypes: [float32, float16], max_rank: 4}
operators: [add, sub, mul, div, sqrt, max, conv2d, matmul, reduceMean, reshape, transpose]
