#include "report/table.h"

#include "binary/names.h"
#include "io/utf8.h"
#include "report/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { GAP = 2, NARROWEST = 20, DOTS = 3 };

typedef struct column {
    kf_column_kind kind;
    size_t width;
} column;

/* The cells, titles first, are one run of escaped strings. */
struct kf_table {
    FILE *writing;
    char *cells;
    size_t size;
    column *columns;
    size_t column_count;
    bool failed;
};

kf_table *kf_table_new(void)
{
    kf_table *table = calloc(1, sizeof *table);
    if (table && !(table->writing = open_memstream(&table->cells, &table->size))) {
        free(table);
        return NULL;
    }
    return table;
}

void kf_table_column(kf_table *table, const char *title, kf_column_kind kind)
{
    if (!table)
        return;
    column *columns = reallocarray(table->columns, table->column_count + 1, sizeof *columns);
    if (!columns) {
        table->failed = true;
        return;
    }
    table->columns = columns;
    columns[table->column_count++] = (column){.kind = kind};
    kf_table_text(table, title);
}

enum { MISSING = 1 }; /* a control character, which no escaped cell holds */

/* Printable ASCII, as megabytes of C++ names are, needs no escapes and takes a column a byte. */
static bool is_plain(const char *text, size_t length)
{
    unsigned char other = 0;
    for (size_t i = 0; i < length; i++)
        other |= (unsigned char)(text[i] - ' ') > '~' - ' ';
    return !other;
}

void kf_table_text(kf_table *table, const char *text)
{
    if (!table)
        return;
    if (!text)
        putc_unlocked(MISSING, table->writing);
    else if (is_plain(text, strlen(text)))
        fputs_unlocked(text, table->writing);
    else
        kf_text_print(table->writing, text);
    putc_unlocked(0, table->writing);
}

void kf_table_number(kf_table *table, int64_t value)
{
    if (value == KF_UNKNOWN)
        kf_table_text(table, NULL);
    else if (table)
        fprintf(table->writing, "%" PRId64 "%c", value, 0);
}

void kf_table_format(kf_table *table, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length >= 0) {
        kf_table_text(table, text);
        free(text);
    } else if (table) {
        table->failed = true;
    }
}

/* ---- For a terminal ---- */

/* The columns of the longest start of `text` that has at most `most`, with its bytes in *bytes. */
static size_t measure(const char *text, size_t length, size_t most, size_t *bytes)
{
    size_t at = 0, width = 0;
    while (at < length) {
        wchar_t character;
        size_t step = kf_utf8_next(text + at, &character);
        size_t columns = (size_t)kf_utf8_columns(character);
        if (columns > most - width)
            break;
        at += step;
        width += columns;
    }
    *bytes = at;
    return width;
}

static size_t width_of(const char *text, size_t length)
{
    return is_plain(text, length) ? length : measure(text, length, SIZE_MAX, &length);
}

/* Each printer returns the columns that it took. */
static size_t print_start(FILE *out, const char *text, size_t length, size_t room)
{
    size_t bytes, width = measure(text, length, room, &bytes);
    bool cut = bytes < length;
    if (cut)
        width = measure(text, length, room - DOTS, &bytes) + DOTS;
    fprintf(out, "%.*s%s", (int)bytes, text, cut ? "..." : "");
    return width;
}

static size_t print_end(FILE *out, const char *text, size_t room)
{
    size_t length = strlen(text), bytes, width = width_of(text, length);
    /* One more column is dropped than need be, in case the cut falls within a wide character. */
    size_t dropped = measure(text, length, width + DOTS + 1 - room, &bytes);
    fprintf(out, "...%s", text + bytes);
    return width - dropped + DOTS;
}

/* The function's own name says the most, so its namespaces go before it does. */
static size_t print_name(FILE *out, const char *name, size_t room)
{
    kf_name_spans spans = kf_name_parts(name);
    size_t start = spans.qualified, length = strlen(name + start), used = 0;
    if (width_of(name + start, length) <= room)
        return print_start(out, name + start, length, room);
    if (spans.bare > start + DOTS && spans.arguments - start > room * 2 / 3) {
        start = spans.bare;
        used = (size_t)fprintf(out, "...");
    }
    return used + print_start(out, name + start, spans.parameters - start, room - used);
}

static void pad(FILE *out, size_t spaces)
{
    while (spaces-- > 0)
        putc_unlocked(' ', out);
}

/* Spaces are owed, not printed, so that no line ends in any. Returns those now owed. */
static size_t print_cell(FILE *out, const char *text, const column *style, size_t owed)
{
    if (*text == MISSING)
        text = "-";
    size_t length = strlen(text), width = width_of(text, length);
    if (length == 0)
        return owed + style->width;
    if (style->kind == KF_COLUMN_NUMBER) {
        owed += style->width - width;
        width = style->width;
    }
    pad(out, owed);
    if (width <= style->width)
        fwrite_unlocked(text, 1, length, out);
    else if (style->kind == KF_COLUMN_PATH)
        width = print_end(out, text, style->width);
    else
        width = print_name(out, text, style->width);
    return style->width - width;
}

static void fit_columns(kf_table *table, size_t screen)
{
    size_t index = 0, total = GAP * (table->column_count - 1);
    for (const char *cell = table->cells; cell < table->cells + table->size; index++) {
        column *style = &table->columns[index % table->column_count];
        size_t length = strlen(cell), width = length > style->width ? width_of(cell, length) : 0;
        if (width > style->width) {
            total += width - style->width;
            style->width = width;
        }
        cell += length + 1;
    }
    for (; screen && total > screen; total--) {
        column *widest = NULL;
        for (column *at = table->columns; at < table->columns + table->column_count; at++)
            if ((at->kind == KF_COLUMN_NAME || at->kind == KF_COLUMN_PATH) &&
                at->width > (widest ? widest->width : NARROWEST))
                widest = at;
        if (!widest)
            break;
        widest->width--;
    }
}

static void print_aligned(kf_table *table, FILE *out)
{
    fit_columns(table, (size_t)kf_text_columns(out));
    bool bold = kf_text_has_colour(out);
    for (const char *cell = table->cells; cell < table->cells + table->size; bold = false) {
        fputs(bold ? "\033[1m" : "", out);
        size_t owed = 0;
        for (size_t i = 0; i < table->column_count && cell < table->cells + table->size; i++) {
            owed = print_cell(out, cell, &table->columns[i], owed) + GAP;
            cell += strlen(cell) + 1;
        }
        fputs(bold ? "\033[0m\n" : "\n", out);
    }
}

/* ---- As CSV (RFC 4180) ---- */

static void print_field(FILE *out, const char *text, kf_column_kind kind)
{
    if (*text == MISSING)
        return;
    /* A spreadsheet would run this as a formula; the apostrophe makes it text. */
    char first = text[strspn(text, " ")];
    bool formula = kind != KF_COLUMN_NUMBER && first && strchr("=+-@", first);
    bool quoted = strpbrk(text, "\",;") != NULL;
    fputs(quoted ? "\"" : "", out);
    fputs(formula ? "'" : "", out);
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1)
        fprintf(out, "%.*s\"\"", (int)(quote - text), text);
    fputs(text, out);
    fputs(quoted ? "\"" : "", out);
}

static void print_csv(kf_table *table, FILE *out)
{
    size_t index = 0;
    for (const char *cell = table->cells; cell < table->cells + table->size;
         cell += strlen(cell) + 1) {
        print_field(out, cell, table->columns[index].kind);
        index = (index + 1) % table->column_count;
        putc_unlocked(index ? ',' : '\n', out);
    }
}

static bool finish(kf_table *table, FILE *out, void (*print)(kf_table *, FILE *))
{
    if (!table)
        return false;
    bool whole = !ferror(table->writing);
    whole = fclose(table->writing) == 0 && whole && !table->failed;
    if (whole && table->column_count)
        print(table, out);
    free(table->cells);
    free(table->columns);
    free(table);
    return whole;
}

bool kf_table_print(kf_table *table, FILE *out)
{
    return finish(table, out, print_aligned);
}

bool kf_table_print_csv(kf_table *table, FILE *out)
{
    return finish(table, out, print_csv);
}
