/* Any text as PTX. Every kernel gets an answer, and a no has its reason and its line. A proof
 * allows no launch that its kernel's shape rules out. */
#include "binary/proof.h"
#include "binary/shapes.h"
#include "fuzz.h"

static void try_launches(const kf_proof *proof, kf_shape shape, void *const *parameters)
{
    const kf_grid_and_block own = {{4, 2, 2}, {64, 2, 1}};
    const kf_grid_and_block ragged = {{16, 2, 2}, {16, 2, 1}}, flat = {{4, 4, 2}, {64, 1, 1}};
    const kf_grid_and_block totals[] = {
        {{3, 2, 2}, {96, 2, 1}}, {{4, 1, 2}, {64, 2, 1}}, {{4, 2, 65535}, {64, 2, 1}}};
    REQUIRE(kf_proof_allows(proof, &own, &own, parameters) == (shape.block_sides != 0));
    REQUIRE(kf_proof_allows(proof, &own, &flat, parameters) == (shape.block_sides >> 1 & 1));
    REQUIRE(kf_proof_allows(proof, &own, &ragged, parameters) ==
            (shape.block_sides & 1 && !shape.whole_warps));
    for (int side = 0; side < 3; side++)
        REQUIRE(!kf_proof_allows(proof, &own, &totals[side], parameters) ||
                (shape.checked_sides | shape.grid_sides) >> side & 1);
}

static void try_proof(kf_summaries *all, const kf_parsed *kernel, void *const *parameters)
{
    char *symbol = strndup(kernel->kernel.name, kernel->name_length);
    REQUIRE(symbol);
    kf_proof *proof = kf_proof_new(all, symbol);
    REQUIRE(proof);
    kf_freedom freedom = kf_proof_freedom(proof);
    REQUIRE(!freedom.block_sides == (freedom.reason != NULL));
    REQUIRE(!(freedom.grid_sides & ~freedom.block_sides));
    try_launches(proof, kernel->shape, parameters);
    try_launches(proof, kernel->shape, NULL);
    kf_proof_free(proof);
    free(symbol);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint64_t argument[UINT16_MAX] = {200, 3}; /* as large as a parameter is taken to be */
    void **parameters = malloc((size + 1) * sizeof *parameters);
    REQUIRE(parameters);
    for (size_t i = 0; i < size; i++)
        parameters[i] = argument;
    kf_summaries all = {0};
    kf_summaries_start(&all, (const char *)data, size);
    kf_code code;
    REQUIRE(kf_ptx_parse(data, size, &code, NULL) == KF_OK);
    REQUIRE(kf_shapes_prove(data, size, &code, NULL) == KF_OK);
    for (size_t i = 0; i < code.count; i++) {
        kf_shape shape = code.kernels[i].shape;
        REQUIRE(shape.answer == (shape.reason ? KF_SHAPE_TIED : KF_SHAPE_FREE));
        REQUIRE(!shape.reason == (shape.block_sides == 7 && !shape.whole_warps));
        REQUIRE(!shape.reason || (shape.ptx_line >= 1 && (size_t)shape.ptx_line <= size));
        try_proof(&all, &code.kernels[i], parameters);
    }
    kf_summaries_free(&all);
    free(parameters);
    kf_code_free(&code);
    return 0;
}
