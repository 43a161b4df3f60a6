"""The driver's enumerations, under the names that PyCUDA gives them."""

from typing import TYPE_CHECKING, Any, ClassVar

from cukiln._driver_names import DEVICE_ATTRIBUTES, numbered

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = [
    "TRSA_OVERRIDE_FORMAT",
    "TRSF_NORMALIZED_COORDINATES",
    "TRSF_READ_AS_INTEGER",
    "TR_DEFAULT",
    "address_mode",
    "array3d_flags",
    "array_cubemap_face",
    "array_format",
    "compute_mode",
    "ctx_flags",
    "device_attribute",
    "event_flags",
    "filter_mode",
    "func_cache",
    "function_attribute",
    "graphics_register_flags",
    "host_alloc_flags",
    "ipc_mem_flags",
    "jit_fallback",
    "jit_input_type",
    "jit_option",
    "jit_target",
    "limit",
    "mem_attach_flags",
    "mem_host_register_flags",
    "memory_type",
    "pointer_attribute",
    "profiler_output_mode",
    "shared_config",
]


class _Members(type):
    if TYPE_CHECKING:

        def __getattr__(cls, name: str) -> Any: ...


class _Enum(int, metaclass=_Members):
    """An int with a name. Any other value of the class is an int without one."""

    names: ClassVar[dict[str, Any]]
    values: ClassVar[dict[int, Any]]
    name: str

    def __init_subclass__(cls) -> None:
        cls.names, cls.values = {}, {}
        for name, value in numbered(cls.MEMBERS).items():
            member = int.__new__(cls, value)
            member.name = name
            setattr(cls, name, member)
            cls.names[name] = member
            cls.values.setdefault(value, member)
        del cls.MEMBERS

    def __new__(cls, value: int = 0) -> "Self":
        member: Self = cls.values.get(value, super().__new__(cls, value))
        return member

    def __str__(self) -> str:
        return getattr(self, "name", int.__repr__(self))

    def __repr__(self) -> str:
        kind = f"pycuda._driver.{type(self).__name__}"
        return f"{kind}.{self}" if hasattr(self, "name") else f"{kind}({self})"

    def __format__(self, spec: str) -> str:
        numeric = spec.endswith(tuple("bcdeEfFgGnoxX%"))
        return format(int(self) if numeric else str(self), spec)

    def __reduce__(self) -> tuple[Any, ...]:
        if hasattr(self, "name"):
            return getattr, (type(self), self.name)
        return type(self), (int(self),)


class address_mode(_Enum):
    MEMBERS = "WRAP CLAMP MIRROR BORDER"


class array_cubemap_face(_Enum):
    MEMBERS = "POSITIVE_X NEGATIVE_X POSITIVE_Y NEGATIVE_Y POSITIVE_Z NEGATIVE_Z"


class array_format(_Enum):
    MEMBERS = """
        UNSIGNED_INT8=1 UNSIGNED_INT16 UNSIGNED_INT32 SIGNED_INT8=8 SIGNED_INT16 SIGNED_INT32
        HALF=0x10 FLOAT=0x20 UNORM_INT_101010_2=0x50 BC1_UNORM=0x91 BC1_UNORM_SRGB BC2_UNORM
        BC2_UNORM_SRGB BC3_UNORM BC3_UNORM_SRGB BC4_UNORM BC4_SNORM BC5_UNORM BC5_SNORM BC6H_UF16
        BC6H_SF16 BC7_UNORM BC7_UNORM_SRGB P010 P016=0xa1 NV16 P210 P216 YUY2 Y210 Y216 AYUV Y410
        NV12=0xb0 Y416 Y444_PLANAR8 Y444_PLANAR10 YUV444_8bit_SemiPlanar YUV444_16bit_SemiPlanar
        UNORM_INT8X1=0xc0 UNORM_INT8X2 UNORM_INT8X4 UNORM_INT16X1 UNORM_INT16X2 UNORM_INT16X4
        SNORM_INT8X1 SNORM_INT8X2 SNORM_INT8X4 SNORM_INT16X1 SNORM_INT16X2 SNORM_INT16X4
    """


class compute_mode(_Enum):
    MEMBERS = "DEFAULT EXCLUSIVE PROHIBITED EXCLUSIVE_PROCESS"


class ctx_flags(_Enum):
    MEMBERS = """
        SCHED_AUTO SCHED_SPIN SCHED_YIELD SCHED_BLOCKING_SYNC=4 BLOCKING_SYNC=4 SCHED_MASK=7
        MAP_HOST LMEM_RESIZE_TO_MAX=0x10 COREDUMP_ENABLE=0x20 USER_COREDUMP_ENABLE=0x40
        SYNC_MEMOPS=0x80 FLAGS_MASK=0xff
    """


class device_attribute(_Enum):
    MEMBERS = DEVICE_ATTRIBUTES


class event_flags(_Enum):
    MEMBERS = "DEFAULT BLOCKING_SYNC DISABLE_TIMING INTERPROCESS=4"


class filter_mode(_Enum):
    MEMBERS = "POINT LINEAR"


class func_cache(_Enum):
    MEMBERS = "PREFER_NONE PREFER_SHARED PREFER_L1 PREFER_EQUAL"


class function_attribute(_Enum):
    MEMBERS = """
        MAX_THREADS_PER_BLOCK SHARED_SIZE_BYTES CONST_SIZE_BYTES LOCAL_SIZE_BYTES NUM_REGS
        PTX_VERSION BINARY_VERSION CACHE_MODE_CA MAX_DYNAMIC_SHARED_SIZE_BYTES
        PREFERRED_SHARED_MEMORY_CARVEOUT CLUSTER_SIZE_MUST_BE_SET REQUIRED_CLUSTER_WIDTH
        REQUIRED_CLUSTER_HEIGHT REQUIRED_CLUSTER_DEPTH NON_PORTABLE_CLUSTER_SIZE_ALLOWED
        CLUSTER_SCHEDULING_POLICY_PREFERENCE
    """


class graphics_register_flags(_Enum):
    MEMBERS = "NONE READ_ONLY WRITE_DISCARD SURFACE_LDST=4 TEXTURE_GATHER=8"


class ipc_mem_flags(_Enum):
    MEMBERS = "LAZY_ENABLE_PEER_ACCESS=1"


class jit_fallback(_Enum):
    MEMBERS = "PREFER_PTX PREFER_BINARY"


class jit_input_type(_Enum):
    MEMBERS = "CUBIN PTX FATBINARY OBJECT LIBRARY NVVM"


class jit_option(_Enum):
    MEMBERS = """
        MAX_REGISTERS THREADS_PER_BLOCK WALL_TIME INFO_LOG_BUFFER INFO_LOG_BUFFER_SIZE_BYTES
        ERROR_LOG_BUFFER ERROR_LOG_BUFFER_SIZE_BYTES OPTIMIZATION_LEVEL TARGET_FROM_CUCONTEXT TARGET
        FALLBACK_STRATEGY GENERATE_DEBUG_INFO LOG_VERBOSE GENERATE_LINE_INFO CACHE_MODE NEW_SM3X_OPT
        FAST_COMPILE GLOBAL_SYMBOL_NAMES GLOBAL_SYMBOL_ADDRESSES GLOBAL_SYMBOL_COUNT LTO FTZ
        PREC_DIV PREC_SQRT FMA REFERENCED_KERNEL_NAMES REFERENCED_KERNEL_COUNT
        REFERENCED_VARIABLE_NAMES REFERENCED_VARIABLE_COUNT OPTIMIZE_UNUSED_DEVICE_VARIABLES
        POSITION_INDEPENDENT_CODE MIN_CTA_PER_SM MAX_THREADS_PER_BLOCK OVERRIDE_DIRECTIVE_VALUES
        SPLIT_COMPILE
    """


class jit_target(_Enum):
    MEMBERS = """
        COMPUTE_10=10 COMPUTE_11 COMPUTE_12 COMPUTE_13 COMPUTE_20=20 COMPUTE_21 COMPUTE_30=30
        COMPUTE_32=32 COMPUTE_35=35 COMPUTE_37=37 COMPUTE_50=50 COMPUTE_52=52 COMPUTE_53
        COMPUTE_60=60 COMPUTE_61 COMPUTE_62 COMPUTE_70=70 COMPUTE_72=72 COMPUTE_75=75 COMPUTE_80=80
        COMPUTE_86=86 COMPUTE_87 COMPUTE_89=89 COMPUTE_90 COMPUTE_100=100 COMPUTE_101
        COMPUTE_103=103 COMPUTE_110=110 COMPUTE_120=120 COMPUTE_121 COMPUTE_90A=0x1005a
        COMPUTE_100A=0x10064 COMPUTE_103A=0x10067 COMPUTE_110A=0x1006e COMPUTE_120A=0x10078
        COMPUTE_121A COMPUTE_100F=0x20064 COMPUTE_103F=0x20067 COMPUTE_110F=0x2006e
        COMPUTE_120F=0x20078 COMPUTE_121F
    """


class limit(_Enum):
    MEMBERS = """
        STACK_SIZE PRINTF_FIFO_SIZE MALLOC_HEAP_SIZE DEV_RUNTIME_SYNC_DEPTH
        DEV_RUNTIME_PENDING_LAUNCH_COUNT MAX_L2_FETCH_GRANULARITY PERSISTING_L2_CACHE_SIZE
        SHMEM_SIZE CIG_ENABLED CIG_SHMEM_FALLBACK_ENABLED
    """


class mem_attach_flags(_Enum):
    MEMBERS = "GLOBAL=1 HOST SINGLE=4"


class memory_type(_Enum):
    MEMBERS = "HOST=1 DEVICE ARRAY UNIFIED"


class pointer_attribute(_Enum):
    MEMBERS = """
        CONTEXT=1 MEMORY_TYPE DEVICE_POINTER HOST_POINTER P2P_TOKENS SYNC_MEMOPS BUFFER_ID
        IS_MANAGED DEVICE_ORDINAL IS_LEGACY_CUDA_IPC_CAPABLE RANGE_START_ADDR RANGE_SIZE MAPPED
        ALLOWED_HANDLE_TYPES IS_GPU_DIRECT_RDMA_CAPABLE ACCESS_FLAGS MEMPOOL_HANDLE MAPPING_SIZE
        MAPPING_BASE_ADDR MEMORY_BLOCK_ID IS_HW_DECOMPRESS_CAPABLE
    """


class profiler_output_mode(_Enum):
    MEMBERS = "KEY_VALUE_PAIR CSV"


class shared_config(_Enum):
    MEMBERS = "DEFAULT_BANK_SIZE FOUR_BYTE_BANK_SIZE EIGHT_BYTE_BANK_SIZE"


class array3d_flags:
    LAYERED = 1
    SURFACE_LDST = 2
    CUBEMAP = 4
    TEXTURE_GATHER = 8
    DEPTH_TEXTURE = 0x10
    COLOR_ATTACHMENT = 0x20
    SPARSE = 0x40
    DEFERRED_MAPPING = 0x80
    VIDEO_ENCODE_DECODE = 0x100


setattr(array3d_flags, "2DARRAY", array3d_flags.LAYERED)


class host_alloc_flags:
    PORTABLE = 1
    DEVICEMAP = 2
    WRITECOMBINED = 4


class mem_host_register_flags:
    PORTABLE = 1
    DEVICEMAP = 2
    IOMEMORY = 4
    READ_ONLY = 8


TRSA_OVERRIDE_FORMAT = 1
TRSF_NORMALIZED_COORDINATES = 2
TRSF_READ_AS_INTEGER = 1
TR_DEFAULT = -1
