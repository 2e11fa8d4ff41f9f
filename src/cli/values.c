/* Numbers, sizes and dimensions as users type them. */
#include "cli/cli.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAX_EXACT_DOUBLE 9007199254740992.0

/* Reads decimal digits and the spaces around them; false if there are none, or too many. */
static bool read_whole(const char **text, int64_t *value)
{
    const char *digits = *text + strspn(*text, " ");
    char *end;
    errno = 0;
    *value = strtoll(digits, &end, 10);
    *text = end + strspn(end, " ");
    return errno == 0 && isdigit((unsigned char)digits[*digits == '-']);
}

/* Reads "1.5" or "1e9" times `unit`; false unless that is exactly a whole number. */
static bool read_scaled(const char *text, size_t length, int64_t unit, int64_t *value)
{
    char *end;
    double scaled = strtod(text, &end) * (double)unit;
    if (end != text + length || !isdigit((unsigned char)*text) || scaled > MAX_EXACT_DOUBLE)
        return false;
    *value = (int64_t)scaled;
    return (double)*value == scaled;
}

int64_t cli_number(const cli_args *args, const char *name, int64_t low, int64_t high,
                   int64_t absent)
{
    const char *text = cli_text(args, name);
    if (!text)
        return absent;
    const char *rest = text;
    int64_t value;
    bool valid = read_whole(&rest, &value) && !*rest;
    /* Without an exponent, a point may be a thousands separator: "1.000" is not 1. */
    if (!valid && strpbrk(text, "eE"))
        valid = read_scaled(text, strlen(text), 1, &value);
    if (!valid || value < low || value > high)
        cli_fail("--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", name, low,
                 high, text);
    return value;
}

static int64_t unit_of(const char *suffix)
{
    static const struct {
        const char *suffix;
        int64_t bytes;
    } units[] = {{"", 1},          {"B", 1},        {"K", 1 << 10},  {"KB", 1 << 10},
                 {"KiB", 1 << 10}, {"M", 1 << 20},  {"MB", 1 << 20}, {"MiB", 1 << 20},
                 {"G", 1 << 30},   {"GB", 1 << 30}, {"GiB", 1 << 30}};
    for (size_t i = 0; i < KF_COUNT(units); i++)
        if (strcasecmp(suffix + strspn(suffix, " "), units[i].suffix) == 0)
            return units[i].bytes;
    return 0;
}

int64_t cli_size(const cli_args *args, const char *name, int64_t high, int64_t absent)
{
    const char *text = cli_text(args, name);
    if (!text)
        return absent;
    size_t length = strspn(text, "0123456789.");
    int64_t unit = unit_of(text + length);
    int64_t value;
    if (!unit || (unit == 1 && strchr(text, '.')) || !read_scaled(text, length, unit, &value) ||
        value > high)
        cli_fail("--%s takes a whole number of bytes up to %" PRId64
                 ", such as 49152 or 48K, not '%s'",
                 name, high, text);
    return value;
}

kf_dim3 cli_dim3(const cli_args *args, const char *name, kf_dim3 absent)
{
    const char *text = cli_text(args, name);
    if (!text)
        return absent;
    int64_t sides[3] = {1, 1, 1};
    const char *rest = text;
    for (size_t i = 0; i < KF_COUNT(sides); i++, rest++) {
        /* "1,024" is a thousand and more, or a side of 24: refuse to guess. */
        if (i && rest[0] == '0' && isdigit((unsigned char)rest[1]))
            break;
        if (!read_whole(&rest, &sides[i]) || sides[i] < 0 || sides[i] > UINT32_MAX)
            break;
        if (!*rest)
            return (kf_dim3){(uint32_t)sides[0], (uint32_t)sides[1], (uint32_t)sides[2]};
        if (*rest != ',' && (*rest != 'x' || sides[i] == 0))
            break;
    }
    cli_fail("--%s takes X, X,Y or X,Y,Z, each from 0 to %u with no thousands separator, not '%s'",
             name, UINT32_MAX, text);
}
