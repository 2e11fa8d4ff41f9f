#include "manual/manual.h"

#include <ctype.h>
#include <string.h>

static bool takes_gpu(const cli_option *option)
{
    return strcmp(option->name, "gpu") == 0;
}

static bool takes_file(const cli_option *option)
{
    const char *value = option->value;
    return takes_gpu(option) || strstr(value, "FILE") || strstr(value, "DIR") ||
           strstr(value, "PATH");
}

/* Writes the literal words of a pattern, such as "max" of "B|max", up to its first option. */
static void put_literals(FILE *out, const char *pattern)
{
    while (pattern && *pattern && *pattern != '-') {
        size_t length = strcspn(pattern, "[]()|, .");
        if (islower((unsigned char)*pattern))
            fprintf(out, " %.*s", (int)length, pattern);
        pattern += length ? length : 1;
    }
}

static void put_gpus(FILE *out)
{
    kf_gpu gpu = KF_GPU_INIT;
    for (size_t i = 0; kf_gpu_at(i, &gpu, NULL) == KF_OK; i++)
        fprintf(out, " %s", gpu.name);
    for (size_t i = 0; kf_arch_at(i, &gpu) == KF_OK; i++)
        fprintf(out, " sm_%d", gpu.arch);
}

/* Every script keeps the GPUs' names in $_kernfit_gpus. */
static void put_values(FILE *out, const cli_option *option)
{
    if (takes_gpu(option))
        fputs("$_kernfit_gpus", out);
    else
        put_literals(out, option->value);
}

/* For between single quotes, with a backslash before each of `special`. */
static void put_quoted(FILE *out, const char *text, const char *special)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", out);
        else if (strchr(special, *text))
            fprintf(out, "\\%c", *text);
        else
            fputc(*text == '\n' ? ' ' : *text, out);
    }
}

/* ---- bash ---- */

static void put_bash_command(FILE *out, const cli_command *command)
{
    const cli_option *option;
    fprintf(out, "    %s)\n        case $previous in\n", command->name);
    for (int i = 0; (option = cli_option_at(command, i)); i++) {
        if (!option->value)
            continue;
        fprintf(out, "        --%s", option->name);
        if (option->letter)
            fprintf(out, "|-%c", option->letter);
        fputs(") words=\"", out);
        put_values(out, option);
        fprintf(out, "\" files=%s ;;\n", takes_file(option) ? "-f" : "");
    }
    fputs("        *) words='", out);
    put_literals(out, command->usage);
    fprintf(out, "' files=%s options='--help", command->runs_a_program ? "-cf" : "-f");
    for (int i = 0; (option = cli_option_at(command, i)); i++)
        fprintf(out, " --%s", option->name);
    fputs("' ;;\n        esac ;;\n", out);
}

void manual_bash(FILE *out)
{
    fputs("_kernfit_gpus='", out);
    put_gpus(out);
    fputs("'\n\n"
          "_kernfit() {\n"
          "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
          "    local command=${COMP_WORDS[1]} words= files= options=\n"
          "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
          "    [[ $current == = ]] && current=\n"
          "    ((COMP_CWORD == 1)) && command=\n"
          "    [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" == *' -- '* ]] && command=--\n"
          "    case $command in\n"
          "    --) [[ $previous == -- ]] && files=-cf || files=-f ;;\n"
          "    '') options='--help --version' words='",
          out);
    for (const cli_command *const *command = cli_commands(); *command; command++)
        fprintf(out, " %s", (*command)->name);
    fputs("' ;;\n", out);
    for (const cli_command *const *command = cli_commands(); *command; command++)
        put_bash_command(out, *command);
    fputs("    esac\n"
          "    [[ $current == -* ]] && words=$options files=\n"
          "    mapfile -t COMPREPLY < <(compgen $files -W \"$words\" -- \"$current\")\n"
          "}\n\n"
          "complete -o filenames -F _kernfit kernfit\n",
          out);
}

/* ---- zsh ---- */

static void put_zsh_option(FILE *out, const cli_option *option)
{
    const char *equals = option->value ? "=" : "";
    if (option->letter)
        fprintf(out, "        '*'{-%c%s,--%s%s}'[", option->letter, option->value ? "+" : "",
                option->name, equals);
    else
        fprintf(out, "        '*--%s%s[", option->name, equals);
    put_quoted(out, option->help, "[]:\\");
    fputc(']', out);
    if (option->value) {
        fputc(':', out);
        put_quoted(out, option->value, ":\\");
        fputs(":{compadd -- ", out);
        put_values(out, option);
        fputs(takes_file(option) ? "; _files}" : "}", out);
    }
    fputs("' \\\n", out);
}

static void put_zsh_command(FILE *out, const cli_command *command)
{
    const cli_option *option;
    fprintf(out, "%s)\n    _arguments -S '--help[show the help]' \\\n", command->name);
    for (int i = 0; (option = cli_option_at(command, i)); i++)
        put_zsh_option(out, option);
    if (command->runs_a_program) {
        fputs("        '*:::program:_normal' ;;\n", out);
        return;
    }
    fputs("        '*:operand:{compadd -- ", out);
    put_literals(out, command->usage);
    fputs("; _files}' ;;\n", out);
}

void manual_zsh(FILE *out)
{
    fputs("#compdef kernfit\n\nlocal -a _kernfit_gpus=(", out);
    put_gpus(out);
    fputs(")\nlocal -a subcommands=(\n", out);
    for (const cli_command *const *command = cli_commands(); *command; command++) {
        fprintf(out, "    '%s:", (*command)->name);
        put_quoted(out, (*command)->summary, "\\");
        fputs("'\n", out);
    }
    fputs(")\nif ((CURRENT == 2)); then\n"
          "    _describe command subcommands || compadd -- --help --version\n"
          "    return\n"
          "fi\n"
          "shift words\n((CURRENT--))\ncase $words[1] in\n",
          out);
    for (const cli_command *const *command = cli_commands(); *command; command++)
        put_zsh_command(out, *command);
    fputs("esac\n", out);
}

/* ---- fish ---- */

static void start_fish_line(FILE *out, const cli_command *command)
{
    fprintf(out, "complete -c kernfit -n '_kernfit_command_is %s'", command->name);
}

static void end_fish_line(FILE *out, const char *description)
{
    fputs(" -d '", out);
    put_quoted(out, description, "\\");
    fputs("'\n", out);
}

static void put_fish_command(FILE *out, const cli_command *command)
{
    fprintf(out, "\ncomplete -c kernfit -n __fish_use_subcommand -f -a %s", command->name);
    end_fish_line(out, command->summary);
    start_fish_line(out, command);
    fputs(" -a '", out);
    if (command->runs_a_program)
        fputs("(__fish_complete_subcommand --fcs-skip=2)", out);
    else
        put_literals(out, command->usage);
    fputs("'\n", out);

    const cli_option *option;
    for (int i = 0; (option = cli_option_at(command, i)); i++) {
        start_fish_line(out, command);
        fprintf(out, " -l %s", option->name);
        if (option->letter)
            fprintf(out, " -s %c", option->letter);
        if (option->value) {
            fprintf(out, " %s -a '", takes_file(option) ? "-r" : "-x");
            put_values(out, option);
            fputc('\'', out);
        }
        end_fish_line(out, option->help);
    }
}

void manual_fish(FILE *out)
{
    fputs("set -g _kernfit_gpus", out);
    put_gpus(out);
    fputs("\n\nfunction _kernfit_command_is\n"
          "    set -l words (commandline -opc)\n"
          "    test \"$words[2]\" = $argv[1]\n"
          "end\n\n"
          "complete -c kernfit -l help -d 'show the help'\n"
          "complete -c kernfit -n __fish_use_subcommand -l version -d 'show the version'\n",
          out);
    for (const cli_command *const *command = cli_commands(); *command; command++)
        put_fish_command(out, *command);
}
