"""The node types and datatypes of ExecuTorch's `backends/xnnpack/serialization/schema.fbs`."""

BACKEND = "XnnpackBackend"

DATATYPES = (
    *("fp32", "fp16", "qint8", "quint8", "qint32", "qcint8", "qcint32"),
    *("qcint4", "qdint8", "qbint4", "qpint8", "int32", "pfp32", "bf16"),
)
"""In the order of `XNNDatatype`, which numbers them from 1."""

_UNARY, _BINARY, _POOLING, _CONVOLUTION = (0, 1), (0, 1, 2), (10, 11), (15, 16, 17, 18)
VALUE_SLOTS = {
    "Add": _BINARY,
    "FullyConnected": (0, 1, 2, 3),
    "Softmax": _UNARY,
    "Sigmoid": _UNARY,
    "StaticTranspose": (2, 3),
    "Clamp": _UNARY,
    "Conv2d": _CONVOLUTION,
    "Div": _BINARY,
    "StaticResizeBilinear2D": (2, 3),
    "StaticConstantPad": (3, 4),
    "AvgPooling2d": _POOLING,
    "Minimum": _BINARY,
    "DepthwiseConv2d": _CONVOLUTION,
    "MaxPooling2d": _POOLING,
    "Multiply": _BINARY,
    "Subtract": _BINARY,
    "Floor": _UNARY,
    "Convert": _UNARY,
    "GlobalAvgPooling2d": _UNARY,
    "StaticReshape": (2, 3),
    "ArgMaxPooling2d": (6, 7, 8),
    "SquareRoot": _UNARY,
    "Ceiling": _UNARY,
    "Hardswish": _UNARY,
    "LeakyReLU": (1, 2),
    "Maximum": _BINARY,
    "Negate": _UNARY,
    "Square": _UNARY,
    "ELU": (1, 2),
    "Abs": _UNARY,
    "PReLU": _BINARY,
    "Concatenate2": (1, 2, 5),
    "Concatenate3": (1, 2, 3, 5),
    "Concatenate4": (1, 2, 3, 4, 5),
    "StaticSlice": (3, 4),
    "ScaledDotProductAttention": (0, 1, 2, 3, 4, 5),
    "BatchMatrixMultiply": _BINARY,
    "Concatenate5": (1, 2, 3, 4, 5, 7),
    "ConvTranspose2d": _CONVOLUTION,
    "ReciprocalSquareRoot": _UNARY,
    "Log": _UNARY,
    "Gelu": _UNARY,
    "Tanh": _UNARY,
    "Exp": _UNARY,
    "Sin": _UNARY,
    "Copy": _UNARY,
    "Cos": _UNARY,
    "ApproxGelu": _UNARY,
}
"""The fields of each node type that name a value, in the order of `XNodeUnion`, from 1."""
