/* Finding a kernel's code among the program and the libraries that this process has loaded. */
#include "driver/code.h"

#include <ctype.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file's kernels for one architecture, kept because reading can take seconds. */
typedef struct library {
    struct library *next;
    dev_t device;
    ino_t inode;
    int32_t arch;
    kf_binary *binary; /* NULL if it can't be read */
} library;

/* The result of a search, which stands until something is loaded or unloaded. */
typedef struct answer {
    char *question;
    unsigned long long generation;
    kf_code code;
} answer;

typedef struct file_list {
    char **paths;
    size_t count;
    const void *symbol;
    const char *home; /* the path that holds `symbol`, or NULL */
} file_list;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static library *libraries;
static void *answers; /* a tsearch tree */

static const char program[] = "/proc/self/exe";

static bool inside(const Elf64_Shdr *section, size_t size)
{
    return section->sh_offset <= size && section->sh_size <= size - section->sh_offset;
}

/* NULL if the file has none that lies within it. */
static const Elf64_Shdr *find_section(const char *file, size_t size, const char *name)
{
    const Elf64_Ehdr *header = (const void *)file;
    if (size < sizeof *header || header->e_shoff > size || header->e_shoff % 8 ||
        header->e_shnum > (size - header->e_shoff) / sizeof(Elf64_Shdr) ||
        header->e_shstrndx >= header->e_shnum)
        return NULL;
    const Elf64_Shdr *sections = (const void *)(file + header->e_shoff);
    const Elf64_Shdr *names = &sections[header->e_shstrndx];
    size_t length = strlen(name) + 1;
    for (size_t i = 0; i < header->e_shnum && inside(names, size); i++)
        if (sections[i].sh_name + length <= names->sh_size &&
            memcmp(file + names->sh_offset + sections[i].sh_name, name, length) == 0)
            return inside(&sections[i], size) ? &sections[i] : NULL;
    return NULL;
}

/* A file that registers or looks up a kernel has its name among its constants. This spares us
 * unpacking gigabytes of other libraries' kernels. A name that is not mangled could be any word, so
 * it must stand alone, and in a library it counts only if that registers kernels at all. */
static bool mentions(const char *file, size_t size, bool is_library, const char *name)
{
    bool mangled = strncmp(name, "_Z", 2) == 0;
    const Elf64_Shdr *constants = find_section(file, size, ".rodata");
    if (!constants || (is_library && !mangled && !find_section(file, size, ".nvFatBinSegment")))
        return false;
    const char *start = file + constants->sh_offset, *end = start + constants->sh_size;
    size_t length = strlen(name) + 1;
    for (const char *at = start; (at = memmem(at, (size_t)(end - at), name, length)); at++)
        if (mangled || at == start || !isprint((unsigned char)at[-1]))
            return true;
    return false;
}

static library *find_library(const struct stat *file, int32_t arch)
{
    library *at = libraries;
    while (at && !(at->device == file->st_dev && at->inode == file->st_ino && at->arch == arch))
        at = at->next;
    return at;
}

static library *read_library(int descriptor, const struct stat *file, bool is_library,
                             const kf_gpu *gpu, const char *name)
{
    size_t size = (size_t)file->st_size;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return NULL;
    library *added = mentions(bytes, size, is_library, name) ? malloc(sizeof *added) : NULL;
    if (added) {
        *added = (library){libraries, file->st_dev, file->st_ino, gpu->arch, NULL};
        kf_read_options options = kf_code_read_options(gpu);
        options.flags |= KF_READ_KEEP_GOING;
        kf_binary_read_memory(bytes, size, &options, &added->binary, NULL);
        libraries = added;
    }
    munmap(bytes, size);
    return added;
}

static void search_file(const char *path, const kf_gpu *gpu, const kf_kernel *live, kf_code *code)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    struct stat file;
    if (fstat(descriptor, &file) == 0) {
        library *found = find_library(&file, gpu->arch);
        if (!found)
            found = read_library(descriptor, &file, strcmp(path, program) != 0, gpu, live->name);
        if (found && found->binary)
            kf_code_match(found->binary, live, code);
    }
    close(descriptor);
}

/* This runs under the loader's lock, so it only collects. */
static int list_file(struct dl_phdr_info *info, size_t size, void *user)
{
    (void)size;
    file_list *files = user;
    char **paths = realloc(files->paths, (files->count + 1) * sizeof *paths);
    if (!paths)
        return 1;
    files->paths = paths;
    char *path = strdup(info->dlpi_name[0] ? info->dlpi_name : program);
    if (!path)
        return 1;
    paths[files->count++] = path;
    uintptr_t offset = (uintptr_t)files->symbol - info->dlpi_addr;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD && offset - part->p_vaddr < part->p_memsz)
            files->home = path;
    return 0;
}

static void search(const void *symbol, const kf_gpu *gpu, const kf_kernel *live, kf_code *code)
{
    file_list files = {.symbol = symbol};
    dl_iterate_phdr(list_file, &files);
    if (files.home)
        search_file(files.home, gpu, live, code);
    bool at_home = code->found;
    for (size_t i = 0; i < files.count; i++) {
        if (!at_home && files.paths[i] != files.home)
            search_file(files.paths[i], gpu, live, code);
        free(files.paths[i]);
    }
    free(files.paths);
}

static int read_generation(struct dl_phdr_info *info, size_t size, void *generation)
{
    (void)size;
    *(unsigned long long *)generation = info->dlpi_adds + info->dlpi_subs;
    return 1;
}

static int compare_answers(const void *a, const void *b)
{
    return strcmp(((const answer *)a)->question, ((const answer *)b)->question);
}

/* A new answer has generation 0, which no process has. NULL if memory runs out. */
static answer *answer_for(const void *symbol, const kf_gpu *gpu, const kf_kernel *live)
{
    answer *fresh = calloc(1, sizeof *fresh);
    if (!fresh || asprintf(&fresh->question, "%p %d %d %d %s", symbol, gpu->arch, live->regs,
                           live->static_smem, live->name) < 0) {
        free(fresh);
        return NULL;
    }
    answer **node = tsearch(fresh, &answers, compare_answers);
    if (!node || *node != fresh) {
        free(fresh->question);
        free(fresh);
    }
    return node ? *node : NULL;
}

void kf_code_from_process(const void *symbol, const kf_gpu *gpu, const kf_kernel *live,
                          kf_code *code)
{
    unsigned long long generation = 0;
    dl_iterate_phdr(read_generation, &generation);
    pthread_mutex_lock(&lock);
    answer *kept = answer_for(symbol, gpu, live);
    if (kept && kept->generation != generation) {
        kept->generation = generation;
        kept->code = (kf_code){0};
        search(symbol, gpu, live, &kept->code);
    }
    if (kept)
        *code = kept->code;
    pthread_mutex_unlock(&lock);
}
