/* cmocka, with the headers that it needs first. */
#ifndef KF_TESTS_UNIT_H
#define KF_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#endif
