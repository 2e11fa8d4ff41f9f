/* A zip member gives the right bytes in whatever order they are asked for. */
#include "binary/bounds.h"
#include "binary/source.h"
#include "support/random.h"
#include "support/unit.h"

#include <zlib.h>

#define SIZE (10 * KF_RING_BYTES + 12345)

enum { ZLIB_HEADER = 2, LONGEST_READ = 600000 };

static void reads_in_any_order_match_until_the_limit_on_passes(void **state)
{
    (void)state;
    static uint8_t plain[SIZE], packed[SIZE], got[LONGEST_READ];
    for (size_t i = 0; i < SIZE; i += 64)
        memcpy(plain + i, &i, sizeof i);
    uLongf stored = SIZE;
    assert_int_equal(compress2(packed, &stored, plain, SIZE, 1), Z_OK);
    kf_progress progress = {0};
    kf_input input = {.progress = &progress};
    kf_source source = {
        .input = &input, .bytes = packed + ZLIB_HEADER, .size = stored - ZLIB_HEADER};
    kf_stream *stream = kf_stream_open(&source, true, SIZE, (uint32_t)crc32(0, plain, SIZE));
    assert_non_null(stream);

    uint64_t seed = 1;
    kf_error error;
    int reads = 0;
    for (;; reads++) {
        size_t length = random_next(&seed) % LONGEST_READ;
        size_t offset = random_next(&seed) % (SIZE - length);
        if (reads == 10)
            offset = SIZE - length; /* to the end, where the checksum is checked */
        if (kf_stream_read(stream, offset, got, length, &error) != KF_OK)
            break;
        assert_int_equal(memcmp(got, plain + offset, length), 0);
    }
    assert_int_equal(error.status, KF_ERR_LIMIT);
    assert_true(reads > 40); /* starting afresh for each would allow about 25 */
    kf_stream_close(stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_in_any_order_match_until_the_limit_on_passes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
