/* JSON as Python reads and writes it: 1 differs from 1.0, integers are exact at any size, keys are
 * case-sensitive, the last of two equal keys counts, and NaN and Infinity are numbers. */
#pragma once

#include "einsum/support/diag.h"

typedef enum JsonKind {
    JSON_NULL,
    JSON_BOOL,
    JSON_INTEGER,
    JSON_BIG_INTEGER, /* Does not fit int64_t: see json_to_mpz. */
    JSON_REAL,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT,
} JsonKind;

typedef struct Json {
    JsonKind kind : 8;
    bool numeric;    /* A number, or a string that spells one: real is set. */
    bool whole;      /* Such as 4, 4.0 or "4": integer is set, and exact. */
    int count;       /* Of items. */
    const char *key; /* Of a member of an object. */
    Span span;
    int64_t integer; /* Also of a bool. */
    double real;     /* Also of a bool. */
    union {
        const char *string;
        struct Json *items; /* Of an array or an object, in file order. */
    };
} Json;

#define JSON_EACH(item, parent)                                                                    \
    for (const Json *(item) = json_begin(parent), *item##_stop_ = json_end(parent);                \
         (item) != item##_stop_; (item)++)

/* Both are NULL unless json is an array or an object. */
static inline const Json *json_begin(const Json *json)
{
    return json && json->count ? json->items : NULL;
}

static inline const Json *json_end(const Json *json)
{
    return json && json->count ? json->items + json->count : NULL;
}

/* Each reads exactly one value. They report and return NULL on failure. */
const Json *json_parse(Arena *arena, const Source *source, Diag *diag);
const Json *json_read(Arena *arena, const char *path, Diag *diag);

/* The records of a file: JSON Lines, values printed over several lines one after another, or the
 * items of one array. Start with {.source = source}. */
typedef struct JsonStream {
    const Source *source;
    size_t offset;
    bool in_array, failed;
} JsonStream;

/* Returns NULL at the end, or after reporting an error and setting failed. */
const Json *json_next(Arena *arena, JsonStream *stream, Diag *diag);

/* NULL if object is NULL or no object, or if the member is missing or null. */
const Json *json_get(const Json *object, const char *key);
/* A member's value, or the fallback if it is missing or json_expect would refuse it. */
const char *json_get_string(const Json *object, const char *key, const char *fallback);
int64_t json_get_integer(const Json *object, const char *key, int64_t fallback);
double json_get_real(const Json *object, const char *key, double fallback);
bool json_get_bool(const Json *object, const char *key, bool fallback);

/* JSON_REAL stands for any number. False for NULL. */
bool json_is(const Json *json, JsonKind kind);
/* Reports a value of another kind. Unlike json_is, it takes whatever is numeric for JSON_REAL, and
 * whatever is whole for JSON_INTEGER. */
bool json_expect(const Json *json, JsonKind kind, Diag *diag);
/* A member that must be there and of the kind. Reports and returns NULL otherwise. */
const Json *json_require(const Json *object, const char *key, JsonKind kind, Diag *diag);
/* The same, but a missing member is not reported. */
const Json *json_optional(const Json *object, const char *key, JsonKind kind, Diag *diag);
/* An optional string, where an empty one counts as missing. */
const char *json_optional_text(const Json *object, const char *key, Diag *diag);
/* Reports a member that holds more items. False for NULL too. */
bool json_has_at_most(const Json *member, int most, Diag *diag);
/* For an optional member that is missing: reports, and returns true, if a key comes close. */
bool json_refuse_misspelling(const Json *object, const char *key, Diag *diag);
/* json is whole or a big integer. */
void json_to_mpz(mpz_ptr z, const Json *json);

/* Writing, with the separators and escapes of Python's json.dumps. The key is NULL for an item of
 * an array and for the outermost value. Commas follow from the text so far, so end each outermost
 * value with a newline or clear the text. */
void json_open_object(Text *out, const char *key);
void json_close_object(Text *out);
void json_open_array(Text *out, const char *key);
void json_close_array(Text *out);
void json_put_null(Text *out, const char *key);
void json_put_bool(Text *out, const char *key, bool value);
void json_put_integer(Text *out, const char *key, int64_t value);
void json_put_mpz(Text *out, const char *key, mpz_srcptr value);
/* The fewest digits that read back as the same double. */
void json_put_real(Text *out, const char *key, double value);
/* The same digits alone, for other formats than JSON. */
void text_put_real(Text *out, double value);
/* NULL is written as null, and a byte that is not UTF-8 as U+FFFD. */
void json_put_string(Text *out, const char *key, const char *value);
void json_put_json(Text *out, const char *key, const Json *value);
