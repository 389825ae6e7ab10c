// A helper on the WIT alone. wit-bindgen writes plugin.h, and frees what a function returns.
// Each call has a fresh instance, so the arguments need no freeing.

#include <ctype.h>
#include <stdlib.h>

#include "plugin.h"

static bool fail(exports_planbox_plugin_helper_problem_t *problem, const char *code,
                 const char *message) {
    plugin_string_dup(&problem->code, code);
    plugin_string_dup(&problem->message, message);
    return false;
}

// `value` and `result` are JSON, so text has quotes around it and escapes within.
bool exports_planbox_plugin_helper_apply(exports_planbox_plugin_helper_json_t *value,
                                         exports_planbox_plugin_helper_json_t *argument,
                                         exports_planbox_plugin_helper_json_t *result,
                                         exports_planbox_plugin_helper_problem_t *problem) {
    if (argument != NULL || value->len < 2 || value->ptr[0] != '"') {
        return fail(problem, "invalid", "it takes a text, and no argument");
    }
    uint8_t *slug = malloc(value->len);
    if (slug == NULL) {
        return fail(problem, "failed", "it ran out of memory");
    }

    size_t length = 0;
    bool is_between_words = false;
    slug[length++] = '"';
    for (size_t at = 1; at < value->len - 1; at++) {
        const uint8_t byte = value->ptr[at];
        if (isalnum(byte)) {
            if (is_between_words) {
                slug[length++] = '-';
            }
            slug[length++] = (uint8_t)tolower(byte);
        } else if (byte == '\\') {
            at += value->ptr[at + 1] == 'u' ? 5 : 1;
        }
        is_between_words = !isalnum(byte) && length > 1;
    }
    if (length == 1) {
        return fail(problem, "invalid", "the text has no ASCII letter or digit");
    }
    slug[length++] = '"';
    *result = (exports_planbox_plugin_helper_json_t){.ptr = slug, .len = length};
    return true;
}
