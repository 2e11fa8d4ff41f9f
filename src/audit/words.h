/* Names and figures as reports show them. Each function returns its buffer. */
#ifndef KF_AUDIT_WORDS_H
#define KF_AUDIT_WORDS_H

#include <kernfit/base.h>

#define KF_LABEL_SIZE 80
#define KF_FIGURE_SIZE 40

/* A kernel's name, demangled, without its type and parameters, and cut to fit. */
const char *kf_label(const char *symbol, char label[KF_LABEL_SIZE]);

const char *kf_grouped(int64_t number, char text[KF_FIGURE_SIZE]);       /* "18,432" */
const char *kf_duration(int64_t nanoseconds, char text[KF_FIGURE_SIZE]); /* "1.25 ms" */
const char *kf_sides(kf_dim3 dim, char text[KF_FIGURE_SIZE]);            /* "128" or "16x16" */

/* With a buffer that lasts to the end of the block. */
#define KF_GROUPED(number) kf_grouped(number, (char[KF_FIGURE_SIZE]){0})
#define KF_DURATION(nanoseconds) kf_duration(nanoseconds, (char[KF_FIGURE_SIZE]){0})
#define KF_SIDES(dim) kf_sides(dim, (char[KF_FIGURE_SIZE]){0})

#endif
