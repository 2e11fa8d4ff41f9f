/* kernfit_manual man|bash|zsh|fish FILE */
#include "manual/manual.h"

#include <string.h>

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*write)(FILE *out);
    } kinds[] = {
        {"man", manual_man}, {"bash", manual_bash}, {"zsh", manual_zsh}, {"fish", manual_fish}};

    for (size_t i = 0; argc == 3 && i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(argv[1], kinds[i].name) != 0)
            continue;
        FILE *out = fopen(argv[2], "w");
        if (out)
            kinds[i].write(out);
        if (!out || fclose(out) != 0)
            cli_fail("can't write %s", argv[2]);
        return CLI_OK;
    }
    cli_fail("usage: kernfit_manual man|bash|zsh|fish FILE");
}
