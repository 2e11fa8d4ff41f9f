/* Asks kf_proof_allows the questions on standard input, and prints 0 or 1 for each:
 *
 *     kernel SYMBOL LENGTH, a newline, and that much PTX
 *     ask GRID BLOCK GRID BLOCK COUNT, and that many parameters, each as its size and its bytes
 *
 * Each parameter is allocated alone, so that a sanitizer sees a read past its end. */
#include "binary/proof.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_PARAMETERS 64

static uint32_t read_number(void)
{
    char word[16];
    if (scanf("%15s", word) != 1)
        abort();
    return (uint32_t)strtoul(word, NULL, 10);
}

static void *allocate(size_t size)
{
    void *bytes = malloc(size);
    if (!bytes)
        abort();
    return bytes;
}

static kf_proof *read_kernel(void)
{
    char symbol[1024];
    if (scanf("%1023s", symbol) != 1)
        abort();
    size_t length = read_number() + 1;
    char *text = allocate(length);
    kf_summaries all = {0};
    kf_summaries_start(&all, text, fread(text, 1, length, stdin));
    kf_proof *proof = kf_proof_new(&all, symbol);
    kf_summaries_free(&all);
    free(text);
    return proof;
}

static bool ask(const kf_proof *proof)
{
    kf_grid_and_block own, other;
    kf_dim3 *sizes[] = {&own.grid, &own.block, &other.grid, &other.block};
    for (size_t i = 0; i < 4; i++) {
        sizes[i]->x = read_number();
        sizes[i]->y = read_number();
        sizes[i]->z = read_number();
    }
    void *parameters[MAX_PARAMETERS];
    size_t count = read_number();
    if (!proof || count > MAX_PARAMETERS)
        abort();
    for (size_t i = 0; i < count; i++) {
        size_t size = read_number();
        uint8_t *bytes = parameters[i] = allocate(size);
        for (size_t j = 0; j < size; j++)
            bytes[j] = (uint8_t)read_number();
    }
    bool allowed = kf_proof_allows(proof, &own, &other, count ? parameters : NULL);
    while (count)
        free(parameters[--count]);
    return allowed;
}

int main(void)
{
    kf_proof *proof = NULL;
    for (char word[8]; scanf("%7s", word) == 1;) {
        if (strcmp(word, "ask") == 0) {
            printf("%d\n", ask(proof));
        } else {
            kf_proof_free(proof);
            proof = read_kernel();
        }
    }
    kf_proof_free(proof);
    return 0;
}
