/* A symbol, and after a newline a pattern. */
#include "binary/names.h"
#include "fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size), *pattern = text;
    REQUIRE(text);
    const char *symbol = strsep(&pattern, "\n");
    char *demangled = kf_demangle(symbol);
    const char *name = demangled ? demangled : symbol;

    kf_name_spans spans = kf_name_parts(name);
    REQUIRE(spans.qualified <= spans.bare && spans.bare <= spans.arguments &&
            spans.arguments <= spans.parameters && spans.parameters <= strlen(name));
    REQUIRE(kf_name_matches(symbol, name, symbol) && kf_name_matches(symbol, name, name));
    if (pattern)
        kf_name_matches(symbol, name, pattern);
    free(demangled);
    free(kf_demangle_name(symbol));
    free(text);
    return 0;
}
