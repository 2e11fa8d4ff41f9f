/* The C API of release 0.1, frozen: see ../../test_abi.py. */
/* clang-format off */
#include <stddef.h>
#include <stdint.h>
#define KF_VERSION "0.1.0"
#if defined(__GNUC__)
#define KF_API __attribute__((visibility("default")))
#else
#define KF_API
#endif
#define KF_UNKNOWN (-1)
typedef enum kf_status { KF_OK = 0, KF_ERR_ARGUMENT = 1, KF_ERR_NOT_FOUND = 2, KF_ERR_NO_PLAN = 3,
    KF_ERR_MEMORY = 4, KF_ERR_IO = 5, KF_ERR_FORMAT = 6, KF_ERR_LIMIT = 7, KF_ERR_NO_DRIVER = 8,
    KF_ERR_DRIVER = 9, KF_ERR_UNSUPPORTED = 10, KF_ERR_BUSY = 11, KF_ERR_CANCELLED = 12 } kf_status;
typedef struct kf_error { int32_t status; int32_t cuda_error; char message[1016]; } kf_error;
typedef struct kf_dim3 { uint32_t x, y, z; } kf_dim3;
KF_API const char *kf_version(void);
KF_API const char *kf_status_text(kf_status status);
#define KF_MAX_CARVEOUT_STEPS 16
#define KF_MAX_SM_GROUPS 64
enum { KF_FACT_LIMITS = 1 << 0, KF_FACT_BARRIER_POOL = 1 << 1, KF_FACT_SMEM_UNIT = 1 << 2,
    KF_FACT_CARVEOUT_STEPS = 1 << 3, KF_FACT_CARVEOUT_RULE = 1 << 4, KF_FACT_SM_GROUPS = 1 << 5,
    KF_FACT_CLUSTER_LIMITS = 1 << 6 };
enum { KF_GPU_COOPERATIVE = 1 << 0, KF_GPU_DRIVER_COUNTS_BARRIERS = 1 << 1,
    KF_GPU_PARTITIONED_CACHING = 1 << 2, KF_GPU_FROM_DRIVER = 1 << 3, KF_GPU_DOCUMENTED_CARVEOUT = 1
    << 4 };
typedef struct kf_gpu { uint32_t size; char name[100]; int32_t arch; int32_t sms; int32_t
    driver_version; uint32_t flags; uint32_t measured; uint32_t inferred; int32_t max_warps_per_sm;
    int32_t max_blocks_per_sm; int32_t barriers_per_sm; int32_t regs_per_sm; int32_t regs_per_block;
    int32_t reg_files; int32_t smem_per_sm; int32_t smem_per_block; int32_t smem_reserved; int32_t
    smem_unit; int32_t l1_and_smem; int32_t carveout_step_count; int32_t
    carveout_steps[KF_MAX_CARVEOUT_STEPS]; int32_t max_cluster_size; int32_t cluster_blocks_per_sm;
    int32_t sm_group_count; int32_t sm_groups[KF_MAX_SM_GROUPS]; } kf_gpu;
#define KF_GPU_INIT {sizeof(kf_gpu), "", 0, KF_UNKNOWN, KF_UNKNOWN, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, {0}, 0, 0, 0, {0}}
KF_API kf_status kf_gpu_find(const char *name, kf_gpu *out);
KF_API kf_status kf_gpu_for_arch(int32_t arch, kf_gpu *out);
KF_API kf_status kf_gpu_at(size_t index, kf_gpu *out, const char **market);
KF_API kf_status kf_arch_at(size_t index, kf_gpu *out);
KF_API kf_status kf_gpu_set_sms(kf_gpu *gpu, int32_t sms);
KF_API kf_status kf_gpu_validate(const kf_gpu *gpu, kf_error *error);
enum { KF_KERNEL_LAUNCH_BOUNDS = 1 << 0, KF_KERNEL_NEEDS_CLUSTER = 1 << 1,
    KF_KERNEL_GRID_IN_CLUSTERS = 1 << 2, KF_KERNEL_NO_DYNAMIC_SMEM = 1 << 3, KF_KERNEL_LOWER_BOUNDS
    = 1 << 4, KF_KERNEL_PARTITIONED_CACHING = 1 << 5, KF_KERNEL_RECURSIVE = 1 << 6 };
typedef struct kf_kernel { uint32_t size; uint32_t flags; const char *name; int32_t regs; int32_t
    static_smem; int32_t stack; int32_t barriers; int32_t max_threads; int32_t max_cluster; kf_dim3
    required_block; kf_dim3 cluster; } kf_kernel;
#define KF_KERNEL_INIT {sizeof(kf_kernel), 0, NULL, 0, 0, 0, KF_UNKNOWN, 0, 0, {0, 0, 0}, {0, 0, 0}}
enum { KF_LAUNCH_COOPERATIVE = 1 << 0, KF_LAUNCH_NON_PORTABLE_CLUSTER = 1 << 1,
    KF_LAUNCH_BLOCKS_WAIT = 1 << 2, KF_LAUNCH_ANY_GRID = 1 << 3 };
#define KF_DEFAULT (-1)
#define KF_MAX (-2)
typedef struct kf_launch { uint32_t size; uint32_t flags; kf_dim3 grid; kf_dim3 block; kf_dim3
    cluster; int32_t carveout; int64_t dynamic_smem; int64_t opt_in; } kf_launch;
#define KF_LAUNCH_INIT {sizeof(kf_launch), 0, {1, 1, 1}, {1, 1, 1}, {0, 0, 0}, KF_DEFAULT, 0, KF_DEFAULT}
typedef enum kf_limit { KF_LIMIT_BLOCKS, KF_LIMIT_WARPS, KF_LIMIT_REGISTERS, KF_LIMIT_SHARED_MEMORY,
    KF_LIMIT_BARRIERS, KF_LIMIT_CLUSTER } kf_limit;
#define KF_MAX_LIMITS 8
enum { KF_OCCUPANCY_CARVEOUT_AT_LEAST = 1 << 0, KF_OCCUPANCY_CLUSTERS_AT_MOST = 1 << 1,
    KF_OCCUPANCY_CLUSTERS_ESTIMATED = 1 << 2 };
typedef struct kf_occupancy { uint32_t size; uint32_t flags; int32_t blocks_per_sm; int32_t
    driver_blocks_per_sm; int32_t warps_per_sm; int32_t max_threads; uint32_t limiters; int32_t
    limits[KF_MAX_LIMITS]; int32_t carveout_bytes; int32_t l1_bytes; int32_t regs_per_block; int64_t
    smem_per_block; int64_t resident_blocks; int64_t max_cooperative_blocks; int64_t max_clusters; }
    kf_occupancy;
#define KF_OCCUPANCY_INIT {sizeof(kf_occupancy), 0, 0, 0, 0, 0, 0, {0}, 0, 0, 0, 0, 0, 0, 0}
KF_API int32_t kf_blocks_per_sm(const kf_gpu *gpu, const kf_kernel *kernel, const kf_launch
    *launch);
KF_API kf_status kf_occupancy_compute(const kf_gpu *gpu, const kf_kernel *kernel, const kf_launch
    *launch, kf_occupancy *out);
typedef enum kf_resource { KF_RESOURCE_DYNAMIC_SMEM, KF_RESOURCE_REGISTERS, KF_RESOURCE_THREADS }
    kf_resource;
KF_API int64_t kf_most(const kf_gpu *gpu, const kf_kernel *kernel, const kf_launch *launch,
    kf_resource resource, int32_t blocks);
typedef struct kf_steps { uint32_t size; int32_t blocks; int32_t up_blocks; int32_t down_blocks;
    int64_t up_at; int64_t down_at; } kf_steps;
#define KF_STEPS_INIT {sizeof(kf_steps), 0, 0, 0, 0, 0}
KF_API kf_status kf_steps_compute(const kf_gpu *gpu, const kf_kernel *kernel, const kf_launch
    *launch, kf_resource resource, kf_steps *out);
KF_API int32_t kf_best_carveout(const kf_gpu *gpu, const kf_kernel *kernel, const kf_launch
    *launch);
typedef enum kf_severity { KF_NOTE, KF_WARNING, KF_ERROR } kf_severity;
typedef struct kf_finding { char code[36]; int32_t severity; int64_t value; int64_t limit; char
    message[320]; char help[320]; } kf_finding;
#define KF_MAX_FINDINGS 16
typedef struct kf_verdict { uint32_t size; int32_t launchable; int32_t error; int32_t finding_count;
    kf_finding findings[KF_MAX_FINDINGS]; } kf_verdict;
#define KF_VERDICT_INIT {sizeof(kf_verdict), 0, 0, 0, {{"", 0, 0, 0, "", ""}}}
KF_API kf_status kf_explain(const kf_gpu *gpu, const kf_kernel *kernel, const kf_launch *launch,
    kf_verdict *out);
KF_API kf_status kf_explain_kernel(const kf_gpu *gpu, const kf_kernel *kernel, kf_verdict *out);
KF_API const char *kf_severity_name(int32_t severity);
KF_API const char *kf_limit_name(int32_t limit);
KF_API const char *kf_cuda_error_name(int32_t error);
enum { KF_WISH_COOPERATIVE = 1 << 0, KF_WISH_LARGEST_BLOCK = 1 << 1, KF_WISH_GRID_STRIDE = 1 << 2,
    KF_WISH_BLOCKS_WAIT = 1 << 3 };
#define KF_NO_ITEMS UINT64_MAX
#define KF_CARVEOUT_FIT (-2)
typedef size_t (*kf_smem_fn)(int threads, void *user);
typedef struct kf_wishes { uint32_t size; uint32_t flags; uint64_t items; int64_t dynamic_smem;
    int64_t smem_per_thread; kf_smem_fn smem_for_block; void *user; kf_dim3 block; int32_t
    min_block; int32_t max_block; int32_t blocks_per_sm; int32_t max_blocks_per_sm; int32_t
    carveout; int32_t cluster; int32_t reserve_sms; int32_t group_width; int32_t reserved; }
    kf_wishes;
#define KF_WISHES_INIT {sizeof(kf_wishes), 0, KF_NO_ITEMS, 0, 0, NULL, NULL, {0, 0, 0}, 0, 0, 0, 0, KF_CARVEOUT_FIT, 0, 0, 0, 0}
KF_API kf_status kf_plan(const kf_gpu *gpu, const kf_kernel *kernel, const kf_wishes *wishes,
    kf_launch *out, kf_verdict *verdict);
KF_API int32_t kf_best_block(const kf_gpu *gpu, const kf_kernel *kernel, const kf_wishes *wishes,
    int32_t *blocks);
typedef enum kf_code_kind { KF_CODE_CUBIN, KF_CODE_PTX, KF_CODE_LTO } kf_code_kind;
typedef struct kf_target { int32_t kind; int32_t arch; int32_t variant; int32_t ptx_version; }
    kf_target;
KF_API int64_t kf_target_choose(const kf_gpu *gpu, const kf_target *targets, size_t count,
    kf_verdict *verdict);
#define KF_TARGET_NAME_SIZE 24
KF_API const char *kf_target_name(const kf_target *target, char name[KF_TARGET_NAME_SIZE]);
KF_API kf_status kf_target_parse(const char *text, kf_target *out);
typedef struct kf_binary kf_binary;
typedef struct kf_module { uint32_t size; uint32_t target_count; const kf_target *targets; const
    char *file; const char *section; uint64_t offset; uint64_t index; } kf_module;
typedef struct kf_entry { uint32_t size; uint32_t image; const kf_module *module; const kf_kernel
    *kernel; const char *demangled; const kf_launch *launch; uint64_t code_hash; } kf_entry;
enum { KF_READ_KEEP_GOING = 1 << 0, KF_READ_PTX_NAMES = 1 << 1, KF_READ_HASH_CODE = 1 << 2,
    KF_READ_NO_DEMANGLE = 1 << 3, };
typedef int (*kf_progress_fn)(uint64_t done, uint64_t total, void *user);
typedef struct kf_read_options { uint32_t size; uint32_t flags; const char *pattern; const kf_target
    *targets; const kf_gpu *gpus; kf_progress_fn progress; void *user; uint32_t target_count;
    uint32_t gpu_count; uint32_t jobs; uint32_t reserved; } kf_read_options;
#define KF_READ_OPTIONS_INIT {sizeof(kf_read_options), 0, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0}
KF_API kf_status kf_binary_read(const char *const *paths, size_t count, const kf_read_options
    *options, kf_binary **out, kf_error *error);
#define KF_LENGTH_UNKNOWN SIZE_MAX
KF_API kf_status kf_binary_read_memory(const void *data, size_t length, const kf_read_options
    *options, kf_binary **out, kf_error *error);
KF_API void kf_binary_free(kf_binary *binary);
KF_API kf_status kf_binary_find(const kf_binary *binary, const char *pattern, const kf_gpu *gpu,
    const kf_entry **out, kf_error *error);
KF_API size_t kf_binary_entry_count(const kf_binary *binary);
KF_API const kf_entry *kf_binary_entry(const kf_binary *binary, size_t index);
KF_API size_t kf_binary_module_count(const kf_binary *binary);
KF_API const kf_module *kf_binary_module(const kf_binary *binary, size_t index);
KF_API const kf_error *kf_binary_problem(const kf_binary *binary, size_t index);
KF_API int kf_entry_matches(const kf_entry *entry, const char *pattern);
KF_API int kf_entry_loads(const kf_entry *entry, const kf_gpu *gpu);
struct CUctx_st;
struct CUfunc_st;
struct CUkern_st;
struct CUstream_st;
#define KF_CURRENT_DEVICE (-1)
KF_API kf_status kf_device_count(int *count, kf_error *error);
KF_API kf_status kf_gpu_live(int device, kf_gpu *out, kf_error *error);
typedef struct kf_function kf_function;
#define KF_NOT_IN_PROCESS (-2)
typedef struct kf_lookup { uint32_t size; int32_t barriers; const void *image; size_t image_size;
    const char *name; struct CUstream_st *stream; const void *symbol; } kf_lookup;
#define KF_LOOKUP_INIT {sizeof(kf_lookup), KF_UNKNOWN, NULL, 0, NULL, NULL, NULL}
KF_API kf_status kf_function_open(void *handle, const kf_lookup *lookup, kf_function **out, kf_error
    *error);
KF_API kf_status kf_function_open_kernel(struct CUkern_st *kernel, const kf_lookup *lookup,
    kf_function **out, kf_error *error);
KF_API kf_status kf_function_load(const kf_lookup *lookup, kf_function **out, kf_error *error);
KF_API void kf_function_close(kf_function *function);
KF_API const kf_gpu *kf_function_gpu(const kf_function *function);
KF_API const kf_kernel *kf_function_kernel(const kf_function *function);
KF_API struct CUfunc_st *kf_function_handle(const kf_function *function);
KF_API struct CUctx_st *kf_function_context(const kf_function *function);
KF_API int kf_function_device(const kf_function *function);
KF_API uint64_t kf_function_code_hash(const kf_function *function);
KF_API int kf_function_parameters(const kf_function *function, size_t *sizes, size_t capacity);
KF_API kf_status kf_function_plan(const kf_function *function, const kf_wishes *wishes, kf_launch
    *out, kf_verdict *verdict);
KF_API kf_status kf_function_defaults(const kf_function *function, kf_launch *launch);
KF_API kf_status kf_function_explain(const kf_function *function, const kf_launch *launch,
    kf_verdict *out);
KF_API kf_status kf_function_launch(const kf_function *function, const kf_launch *launch, struct
    CUstream_st *stream, void **args, kf_error *error);
KF_API kf_status kf_function_prepare(const kf_function *function, const kf_launch *launch, kf_error
    *error);
KF_API kf_status kf_gpu_open(const char *spec, kf_gpu *out, kf_error *error);
KF_API kf_status kf_gpu_load(const char *path, kf_gpu *out, kf_error *error);
KF_API kf_status kf_gpu_save(const char *path, const kf_gpu *gpu, kf_error *error);
typedef struct kf_probe kf_probe;
KF_API kf_status kf_probe_open(int device, kf_probe **out, kf_error *error);
KF_API void kf_probe_close(kf_probe *probe);
KF_API kf_status kf_probe_gpu(kf_probe *probe, kf_gpu *out, kf_verdict *notes, kf_error *error);
typedef struct kf_residency { uint32_t size; int32_t error; int32_t regs; int32_t
    driver_blocks_per_sm; int32_t driver_clusters; int32_t fewest_per_sm; int32_t most_per_sm;
    int32_t blocks; } kf_residency;
#define KF_RESIDENCY_INIT {sizeof(kf_residency), 0, 0, 0, 0, 0, 0, 0}
KF_API kf_status kf_probe_count(kf_probe *probe, const kf_kernel *kernel, const kf_launch *launch,
    kf_residency *out, kf_error *error);
#define KF_MAX_MEMBERS 16
typedef struct kf_member { uint32_t size; int32_t sms; const kf_kernel *kernel; const kf_wishes
    *wishes; kf_launch *launch; double weight; } kf_member;
#define KF_MEMBER_INIT {sizeof(kf_member), 0, NULL, NULL, NULL, 0}
KF_API kf_status kf_plan_together(const kf_gpu *gpu, kf_member *members, size_t count, kf_verdict
    *verdict);
struct CUstream_st;
typedef struct kf_partition kf_partition;
KF_API kf_status kf_partition_open(int device, kf_member *members, size_t count, kf_partition **out,
    kf_verdict *verdict, kf_error *error);
KF_API struct CUstream_st *kf_partition_stream(const kf_partition *partition, size_t index);
KF_API void kf_partition_close(kf_partition *partition);
enum { KF_TUNE_POWER_OF_TWO = 1 << 0, KF_TUNE_CLUSTERS = 1 << 1, KF_TUNE_NO_CACHE = 1 << 2,
    KF_TUNE_AGAIN = 1 << 3 };
typedef struct kf_tune_progress { uint32_t size; int32_t candidates; int32_t timed; int32_t
    launches; double elapsed_ms; double best_us; const kf_launch *best; } kf_tune_progress;
typedef int (*kf_tune_fn)(const kf_launch *launch, struct CUstream_st *stream, void *user);
typedef int (*kf_tune_progress_fn)(const kf_tune_progress *progress, void *user);
typedef size_t (*kf_shape_smem_fn)(const kf_dim3 *block, void *user);
typedef void (*kf_warning_fn)(const char *message, void *user);
typedef struct kf_tuning { uint32_t size; uint32_t flags; kf_dim3 extent; uint32_t budget_ms; struct
    CUstream_st *stream; void **args; kf_tune_fn launch; kf_tune_fn reset; kf_tune_fn check;
    kf_tune_progress_fn progress; kf_shape_smem_fn smem_for_shape; kf_warning_fn warning; void
    *user; const char *tag; const char *cache_folder; } kf_tuning;
#define KF_TUNING_INIT {sizeof(kf_tuning), 0, {0, 0, 0}, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL}
enum { KF_ROW_CHOSEN = 1 << 0, KF_ROW_PLANNED = 1 << 1, KF_ROW_SUGGESTED = 1 << 2, KF_ROW_FAILED = 1
    << 3, KF_ROW_WRONG = 1 << 4 };
typedef struct kf_tune_row { uint32_t size; uint32_t flags; const kf_launch *launch; int32_t
    blocks_per_sm; int32_t samples; double time_us; double noise_us; } kf_tune_row;
enum { KF_TABLE_FROM_CACHE = 1 << 0, KF_TABLE_OUT_OF_TIME = 1 << 1, KF_TABLE_NOISY = 1 << 2 };
typedef struct kf_tune_table { uint32_t size; uint32_t flags; int32_t row_count; int32_t launches;
    double gpu_ms; double elapsed_ms; const kf_tune_row *const *rows; } kf_tune_table;
KF_API kf_status kf_tune(const kf_function *function, const kf_wishes *wishes, const kf_tuning
    *tuning, kf_launch *out, kf_tune_table **table, kf_error *error);
KF_API void kf_tune_table_free(kf_tune_table *table);
typedef struct kf_online kf_online;
KF_API kf_status kf_online_create(const kf_function *function, const kf_wishes *wishes, const
    kf_tuning *tuning, kf_online **out, kf_error *error);
KF_API kf_status kf_online_launch(kf_online *online, uint64_t items, void **args, struct CUstream_st
    *stream, kf_error *error);
KF_API kf_status kf_online_begin(kf_online *online, uint64_t items, struct CUstream_st *stream,
    kf_launch *out, kf_error *error);
KF_API void kf_online_end(kf_online *online);
typedef struct kf_online_state { uint32_t size; int32_t settled; int32_t searches; int32_t reserved;
    uint64_t launches; uint64_t timed_launches; double time_us; double planned_us; }
    kf_online_state;
#define KF_ONLINE_STATE_INIT {sizeof(kf_online_state), 0, 0, 0, 0, 0, 0, 0}
KF_API kf_status kf_online_query(const kf_online *online, kf_online_state *out);
KF_API void kf_online_destroy(kf_online *online);
KF_API kf_status kf_cache_folder(char *path, size_t size, kf_error *error);
typedef struct kf_twin_function { void *handle; const void *symbol; } kf_twin_function;
typedef struct kf_twin_config { kf_dim3 grid; kf_dim3 block; size_t dynamic_smem; struct CUstream_st
    *stream; const void *attributes; size_t attribute_count; } kf_twin_config;
KF_API int kf_twin_blocks(int *blocks, kf_twin_function function, int threads, size_t dynamic_smem,
    unsigned flags);
KF_API int kf_twin_block_size(int *grid, int *threads, kf_twin_function function, kf_smem_fn smem,
    void *user, int limit, unsigned flags);
KF_API int kf_twin_dynamic_smem(size_t *bytes, kf_twin_function function, int blocks, int threads);
KF_API int kf_twin_clusters(int *clusters, kf_twin_function function, const kf_twin_config *config);
KF_API int kf_twin_cluster_size(int *size, kf_twin_function function, const kf_twin_config *config);
