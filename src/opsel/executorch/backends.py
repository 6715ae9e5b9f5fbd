"""The CMake target that registers each of ExecuTorch's delegates."""

from __future__ import annotations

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
