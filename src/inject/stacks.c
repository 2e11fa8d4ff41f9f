/* This thread's native stack. Unwinding takes many microseconds, so each stack is kept with the
 * places of its return addresses: at the same depth, finding them all there proves it the same. */
#include "base/hash.h"
#include "inject/python.h"
#include "inject/recorder.h"
#include "os/file.h"

#include <link.h>
#include <stdlib.h>
#include <unwind.h>

#define MAX_STACKS 20000
#define MAX_TRIED 16 /* of those with one depth and subject */

typedef struct unwinding {
    const uintptr_t *bottom; /* what lies below is ours */
    size_t count;
    kf_native_frame frames[KF_NATIVE_DEPTH];
} unwinding;

/* A return address lies in the frame of the function called: on x86, at its very top. */
__attribute__((no_sanitize("address", "thread"))) static _Unwind_Reason_Code
add_frame(struct _Unwind_Context *context, void *user)
{
    unwinding *stack = user;
    const uintptr_t *top = (const uintptr_t *)_Unwind_GetCFA(context), *place = top - 1;
    uintptr_t address = _Unwind_GetIP(context);
    if (top <= stack->bottom || !address)
        return _URC_NO_REASON;
    /* A coroutine's caller can be on another stack, and what lies between is not to be read. */
    if (top - stack->bottom > (1 << 16))
        return _URC_END_OF_STACK;
    while (place > stack->bottom && *place != address)
        place--;
    stack->frames[stack->count++] = (kf_native_frame){place, address, NULL};
    stack->bottom = top;
    return stack->count < KF_NATIVE_DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

__attribute__((no_sanitize("address", "thread"))) static bool is_current(const kf_stack *stack)
{
    for (size_t i = 0; i < stack->count; i++)
        if (*stack->frames[i].place != stack->frames[i].address)
            return false;
    return true;
}

/* ---- Binaries ---- */

static bool is_plumbing(const char *path)
{
    static const char *const names[] = {"libcuda.so", "libcudart",  "libcupti",   "libsanitizer-",
                                        "libkernfit", "libasan.so", "libtsan.so", "libffi",
                                        "libc.so",    "libpthread"};
    const char *name = kf_path_name(path);
    for (size_t i = 0; i < KF_COUNT(names); i++)
        if (strncmp(name, names[i], strlen(names[i])) == 0)
            return true;
    return false;
}

/* The segment that holds an address, or NULL. */
static const ElfW(Phdr) * holds(const struct dl_phdr_info *object, uintptr_t address)
{
    for (const ElfW(Phdr) *at = object->dlpi_phdr; at < object->dlpi_phdr + object->dlpi_phnum;
         at++)
        if (at->p_type == PT_LOAD && address - object->dlpi_addr - at->p_vaddr < at->p_memsz)
            return at;
    return NULL;
}

static int holds_constant(struct dl_phdr_info *object, size_t size, void *range)
{
    (void)size;
    const uintptr_t *ends = range;
    const ElfW(Phdr) *segment = holds(object, ends[0]);
    return segment && !(segment->p_flags & PF_W) && segment == holds(object, ends[1]);
}

bool kf_is_constant(const void *bytes, size_t size)
{
    return dl_iterate_phdr(holds_constant,
                           (uintptr_t[]){(uintptr_t)bytes, (uintptr_t)bytes + size - 1});
}

static kf_seen_binary *binary_of(const struct dl_phdr_info *object)
{
    static kf_map binaries;
    kf_seen_binary wanted = {.key = {object->dlpi_addr, kf_name_hash(object->dlpi_name)},
                             .line = KF_UNWRITTEN};
    kf_seen_binary *known = kf_map_find(&binaries, &wanted.key, sizeof wanted.key);
    if (known)
        return known;
    char *path = realpath(object->dlpi_name[0] ? object->dlpi_name : "/proc/self/exe", NULL);
    if (path && (known = malloc(sizeof *known + strlen(path) + 1))) {
        wanted.identity = kf_binary_identity(path);
        *known = wanted;
        memcpy(known->path, path, strlen(path) + 1);
        known = kf_map_add(&binaries, known, sizeof wanted.key);
    }
    free(path);
    return known;
}

/* dladdr would also scan a large library's symbols, for milliseconds. */
static int find_binaries(struct dl_phdr_info *object, size_t size, void *user)
{
    (void)size;
    unwinding *stack = user;
    bool is_python = holds(object, (uintptr_t)kf_python_interpreter());
    for (size_t i = 0; i < stack->count && !is_plumbing(object->dlpi_name); i++) {
        if (!holds(object, stack->frames[i].address))
            continue;
        stack->frames[i].binary = binary_of(object);
        if (is_python) /* Python's own frames tell the rest */
            stack->count = i + 1;
    }
    return 0;
}

/* ---- Stacks ---- */

static kf_stack *unwind(const uintptr_t *bottom)
{
    unwinding found = {.bottom = bottom};
    _Unwind_Backtrace(add_frame, &found);
    dl_iterate_phdr(find_binaries, &found);
    kf_stack *stack = calloc(1, sizeof *stack + found.count * sizeof *stack->frames);
    for (size_t i = 0; stack && i < found.count; i++) {
        stack->frames[stack->count++] = found.frames[i];
        stack->hash = kf_hash_word(stack->hash, found.frames[i].address);
    }
    return stack;
}

__attribute__((noinline)) const kf_stack *kf_stack_here(const void *subject)
{
    static kf_map depths;
    static _Atomic int32_t count;
    const void *key[] = {__builtin_frame_address(0), subject};
    struct {
        kf_link link;
        const void *key[2];
        _Atomic(kf_stack *) latest;
    } *known = kf_map_find(&depths, key, sizeof key);
    kf_stack *stack = known ? known->latest : NULL;
    for (int tried = 0; stack && tried < MAX_TRIED; stack = stack->earlier, tried++)
        if (is_current(stack))
            return stack;
    if (count >= MAX_STACKS || !(known = kf_map_get(&depths, key, sizeof key, sizeof *known)) ||
        !(stack = unwind(key[0])))
        return NULL;
    count++;
    stack->earlier = known->latest;
    while (!atomic_compare_exchange_weak(&known->latest, &stack->earlier, stack))
        continue;
    return stack;
}

const char *kf_caller(void)
{
    const kf_stack *stack = kf_stack_here(NULL);
    for (size_t i = 0; stack && i < stack->count; i++)
        if (stack->frames[i].binary)
            return stack->frames[i].binary->path;
    return NULL;
}
