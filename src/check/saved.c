#include "check/saved.h"

#include "binary/bounds.h"
#include "binary/names.h"
#include "check/fields.h"
#include "model/rules.h"
#include "report/listing.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct reading {
    kf_saved_listing *listing;
    const char *pattern;
    /* A listing cut down to its kernels has no "modules": then each file is one. */
    bool has_modules;
    kf_strings files;
} reading;

bool kf_is_listing(const char *path)
{
    struct stat info;
    FILE *file = stat(path, &info) == 0 && S_ISREG(info.st_mode) ? fopen(path, "rbe") : NULL;
    if (!file)
        return false;
    /* Past spaces, a byte order mark and the zeros of UTF-16. */
    unsigned char start[64];
    size_t length = fread(start, 1, sizeof start, file);
    size_t at = 0;
    fclose(file);
    while (at < length && (start[at] <= ' ' || start[at] >= 0x80))
        at++;
    const char *extension = strrchr(path, '.');
    return (at < length && start[at] == '{') || (extension && strcasecmp(extension, ".json") == 0);
}

static const char *kept(reading *state, kf_field field, const char *text)
{
    kf_strings *strings = &state->listing->strings;
    size_t number = kf_strings_add(strings, text, strlen(text));
    return kf_field_allocated(&field, number != KF_NO_STRING) ? strings->texts[number] : "";
}

static void read_place(reading *state, const kf_field *object, kf_module *module)
{
    const char *section = kf_field_text(kf_field_member(object, "section"), NULL);
    module->size = sizeof *module;
    module->index = (uint64_t)(module - state->listing->modules);
    module->file = kept(state, *object, kf_field_text(kf_field_member(object, "file"), ""));
    module->section = section ? kept(state, *object, section) : NULL;
}

static void add_target(const kf_field *object, kf_module *module, kf_target target)
{
    kf_target *targets = (kf_target *)module->targets;
    if (module->target_count == KF_MAX_IMAGES)
        kf_field_fail(*object, "more than %d images in one module", KF_MAX_IMAGES);
    else if (kf_field_allocated(object,
                                kf_list_grow(&targets, module->target_count, sizeof target)))
        targets[module->target_count++] = target;
    module->targets = targets;
}

static void read_module(reading *state, const kf_field *object, kf_module *module)
{
    read_place(state, object, module);
    kf_field targets = kf_field_required(object, "targets");
    for (size_t i = 0; i < kf_field_length(&targets); i++) {
        kf_field each = kf_field_element(&targets, i);
        kf_field_object(&each, NULL);
        kf_target target = kf_field_target(kf_field_required(&each, "arch"));
        target.ptx_version =
            (int32_t)kf_field_number(kf_field_member(&each, "ptx_version"), 0, INT32_MAX, 0);
        add_target(&each, module, target);
    }
}

static kf_module *module_of(reading *state, const kf_field *object)
{
    kf_saved_listing *listing = state->listing;
    if (state->has_modules) {
        int64_t index = kf_field_number(kf_field_required(object, "module"), 0,
                                        (int64_t)listing->module_count - 1, KF_UNKNOWN);
        return index == KF_UNKNOWN ? NULL : &listing->modules[index];
    }
    const char *file = kf_field_text(kf_field_member(object, "file"), "");
    size_t index = kf_strings_add(&state->files, file, strlen(file));
    if (!kf_field_allocated(object, index != KF_NO_STRING))
        return NULL;
    if (index == listing->module_count)
        read_place(state, object, &listing->modules[listing->module_count++]);
    return &listing->modules[index];
}

static bool is_target(const kf_module *module, int64_t image, kf_target target)
{
    const kf_target *have = image < module->target_count ? &module->targets[image] : NULL;
    return have && have->kind == target.kind && have->arch == target.arch &&
           have->variant == target.variant;
}

/* "arch" decides, since that is what a reader of the file sees; "image" settles ties. */
static uint32_t image_of(const kf_field *object, kf_module *module)
{
    kf_target target = kf_field_target(kf_field_required(object, "arch"));
    uint32_t image = (uint32_t)kf_field_number(kf_field_member(object, "image"), 0, INT32_MAX, 0);
    if (is_target(module, image, target))
        return image;
    for (image = 0; image < module->target_count; image++)
        if (is_target(module, image, target))
            return image;
    add_target(object, module, target);
    return image;
}

static uint32_t read_flags(const kf_field *object)
{
    uint32_t flags = 0;
    kf_field list = kf_field_member(object, "flags");
    for (size_t i = 0; i < kf_field_length(&list); i++) {
        const char *name = kf_field_text(kf_field_element(&list, i), "");
        for (int bit = 0; kf_kernel_flag_name(bit); bit++)
            flags |= (uint32_t)(strcmp(name, kf_kernel_flag_name(bit)) == 0) << bit;
    }
    return flags;
}

static int32_t figure(kf_field field, int32_t high, int32_t absent)
{
    return (int32_t)kf_field_number(field, 0, high, absent);
}

static kf_kernel read_kernel(reading *state, const kf_field *object)
{
    kf_kernel kernel = KF_KERNEL_INIT;
    kernel.name = kept(state, *object, kf_field_text(kf_field_required(object, "name"), ""));
    kernel.regs = figure(kf_field_required(object, "regs"), UINT16_MAX, 0);
    kernel.static_smem = figure(kf_field_required(object, "static_smem"), INT32_MAX, 0);
    kernel.stack = figure(kf_field_member(object, "stack"), INT32_MAX, KF_UNKNOWN);
    kernel.barriers = figure(kf_field_member(object, "barriers"), KF_MAX_BARRIERS, KF_UNKNOWN);
    kernel.max_threads = figure(kf_field_member(object, "max_threads"), INT32_MAX, 0);
    kernel.max_cluster = figure(kf_field_member(object, "max_cluster"), INT32_MAX, 0);
    kernel.required_block = kf_field_dim3(kf_field_member(object, "required_block"));
    kernel.cluster = kf_field_dim3(kf_field_member(object, "cluster"));
    kernel.flags = read_flags(object);
    return kernel;
}

static kf_launch read_launch(const kf_field *object)
{
    kf_launch launch = KF_LAUNCH_INIT;
    launch.flags = KF_LAUNCH_ANY_GRID;
    if (kf_field_flag(kf_field_member(object, "cooperative")))
        launch.flags |= KF_LAUNCH_COOPERATIVE;
    launch.block = kf_field_dim3(kf_field_required(object, "block"));
    launch.cluster = kf_field_dim3(kf_field_member(object, "cluster"));
    launch.dynamic_smem =
        kf_field_number(kf_field_member(object, "dynamic_smem"), 0, KF_MAX_SMEM_ARGUMENT, 0);
    launch.opt_in = KF_MAX;
    return launch;
}

static void read_entry(reading *state, const kf_field *object)
{
    kf_saved_listing *listing = state->listing;
    kf_module *module = module_of(state, object);
    if (!module)
        return;
    kf_listed *listed = &listing->entries[listing->entry_count];
    listed->kernel = read_kernel(state, object);
    listed->entry = (kf_entry){.size = sizeof(kf_entry),
                               .image = image_of(object, module),
                               .module = module,
                               .kernel = &listed->kernel};
    kf_field launch = kf_field_member(object, "launch");
    if (kf_field_object(&launch, NULL)) {
        listed->launch = read_launch(&launch);
        listed->entry.launch = &listed->launch;
    }
    /* Not the file's "demangled": another version's spelling would make it another kernel. */
    char *demangled = kf_demangle(listed->kernel.name);
    listed->entry.demangled = demangled ? kept(state, *object, demangled) : listed->kernel.name;
    free(demangled);
    if (!state->pattern || kf_entry_matches(&listed->entry, state->pattern))
        listing->entry_count++;
}

static void read_document(reading *state, const kf_field *root)
{
    kf_saved_listing *listing = state->listing;
    kf_field kernels = kf_field_member(root, "kernels");
    kf_field modules = kf_field_member(root, "modules");
    kf_field errors = kf_field_member(root, "errors");
    if (!kernels.value)
        kf_field_fail(kernels, "is missing: a listing comes from `kernfit inspect --format json`");
    state->has_modules = modules.value != NULL;
    listing->error_count = kf_field_length(&errors);
    listing->entries = kf_list_new(kf_field_length(&kernels), sizeof(kf_listed));
    listing->modules =
        kf_list_new(kf_field_length(state->has_modules ? &modules : &kernels), sizeof(kf_module));
    if (!kf_field_allocated(root, listing->entries && listing->modules))
        return;
    for (size_t i = 0; i < kf_field_length(&modules); i++) {
        kf_field module = kf_field_element(&modules, i);
        if (kf_field_object(&module, NULL))
            read_module(state, &module, &listing->modules[listing->module_count++]);
    }
    for (size_t i = 0; i < kf_field_length(&kernels); i++) {
        kf_field kernel = kf_field_element(&kernels, i);
        if (kf_field_object(&kernel, NULL))
            read_entry(state, &kernel);
    }
}

kf_status kf_saved_listing_read(const char *path, const char *pattern, kf_saved_listing *out,
                                kf_error *error)
{
    *out = (kf_saved_listing){0};
    kf_json_source source = {path, KF_OK, error};
    kf_field root = {.source = &source};
    reading state = {.listing = out, .pattern = pattern};
    source.status = kf_json_read_file(path, KF_MAX_LISTING_BYTES, &root.value, error);
    if (source.status == KF_OK)
        source.status = kf_json_check_version(root.value, "schema", 1, path, error);
    if (source.status == KF_OK)
        read_document(&state, &root);
    json_object_put(root.value);
    kf_strings_free(&state.files);
    return source.status;
}

void kf_saved_listing_free(kf_saved_listing *listing)
{
    for (size_t i = 0; i < listing->module_count; i++)
        free((kf_target *)listing->modules[i].targets);
    free(listing->modules);
    free(listing->entries);
    kf_strings_free(&listing->strings);
    *listing = (kf_saved_listing){0};
}
