- op: add.out
  kernels:
    - arg_meta: null
      kernel_name: basic::add_out

- op: mul.out
  kernels:
    - arg_meta: null
      kernel_name: basic::mul_out

- op: neg.out
  kernels:
    - arg_meta: null
      kernel_name: basic::neg_out

- op: relu.out
  kernels:
    - arg_meta: null
      kernel_name: basic::relu_out

- op: sub.out
  kernels:
    - arg_meta: null
      kernel_name: basic::sub_out
