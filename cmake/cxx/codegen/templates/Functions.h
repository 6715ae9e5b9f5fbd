// ${generated_comment}
// ExecuTorch's generator needs this template. opsel does not use what it makes.
