"""The CMake target that registers each of ExecuTorch's delegates."""

WITH_NODES = ("XnnpackBackend",)
"""The delegates in whose blobs opsel reads the nodes."""

CMAKE_TARGETS = {
    "CoreMLBackend": "coremldelegate",
    "CudaBackend": "aoti_cuda_backend",
    "EnnBackend": "enn_backend",
    "EthosUBackend": "executorch_delegate_ethos_u",
    "MLXBackend": "mlxdelegate",
    "MPSBackend": "mpsdelegate",
    "MetalBackend": "metal_backend",
    "NeuropilotBackend": "neuron_backend",
    "NeutronBackend": "executorch_delegate_neutron",
    "OpenvinoBackend": "openvino_backend",
    "QnnBackend": "qnn_executorch_backend",
    "VgfBackend": "vgf_backend",
    "VulkanBackend": "vulkan_backend",
    "XnnpackBackend": "xnnpack_backend",
}

CMAKE_OPTIONS = {
    "CoreMLBackend": "EXECUTORCH_BUILD_COREML",
    "CudaBackend": "EXECUTORCH_BUILD_CUDA",
    "EnnBackend": "EXECUTORCH_BUILD_ENN",
    "EthosUBackend": "EXECUTORCH_BUILD_ARM_BAREMETAL",
    "MLXBackend": "EXECUTORCH_BUILD_MLX",
    "MPSBackend": "EXECUTORCH_BUILD_MPS",
    "MetalBackend": "EXECUTORCH_BUILD_METAL",
    "NeuropilotBackend": "EXECUTORCH_BUILD_NEURON",
    "NeutronBackend": "EXECUTORCH_BUILD_NXP_NEUTRON",
    "OpenvinoBackend": "EXECUTORCH_BUILD_OPENVINO",
    "QnnBackend": "EXECUTORCH_BUILD_QNN",
    "VgfBackend": "EXECUTORCH_BUILD_VGF",
    "VulkanBackend": "EXECUTORCH_BUILD_VULKAN",
    "XnnpackBackend": "EXECUTORCH_BUILD_XNNPACK",
}
"""The option of ExecuTorch's build that defines each of those targets."""

WHEEL_TARGETS = {
    "CoreMLBackend": "executorch::backend_coreml",
    "CudaBackend": "executorch::backend_cuda",
    "MLXBackend": "executorch::backend_mlx",
    "OpenvinoBackend": "executorch::backend_openvino",
    "QnnBackend": "executorch::backend_qnn",
    "XnnpackBackend": "executorch::backend_xnnpack",
}
"""The targets of the delegates that the SDK in a wheel may have."""
