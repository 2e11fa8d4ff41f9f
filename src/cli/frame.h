/* What main needs beyond cli.h. */
#ifndef KF_CLI_FRAME_H
#define KF_CLI_FRAME_H

#include "cli/cli.h"

#include <stdio.h>

/* A command's options over all its tables, from 0 until NULL. */
const cli_option *cli_option_at(const cli_command *command, int index);

/* argv[0] is the command's name. Prints the help and exits for --help. Free `given` afterwards. */
cli_args cli_parse(const cli_command *command, int argc, char **argv);

void cli_print_overview(FILE *out);
void cli_print_help(FILE *out, const cli_command *command);

#endif
