- op: mul.out
  kernels:
    - arg_meta: null
      kernel_name: fast::unrolled_mul_out
