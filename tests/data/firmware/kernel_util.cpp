#include "runtime.h"

// Two operators call this.
bool torch::executor::broadcast(const Tensor& left, const Tensor& right, Tensor& out) {
  bulk<700, 60>(out.data);
  return left.size == right.size;
}

// Only relu calls this, so the table is relu's although it is in another file.
float torch::executor::lookup(int index) {
  static const float table[500] = {1, 2, 3};
  return table[index];
}
