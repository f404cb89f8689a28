/* Reads a definition by the rules of SOL-ExecBench: unknown keys are dropped and a missing type is
 * inferred. It also takes what has one meaning though upstream refuses it: a number in a shape, a
 * short name for a dtype, an empty string for null. */
#include "solar/problem/definition.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "solar/problem/axis_expression.h"

enum { MOST_NAMES = 1024 }; /* Of axes, of inputs and of outputs. */

static const char *const axis_kinds[] = {
    [AXIS_VAR] = "var", [AXIS_CONST] = "const", [AXIS_EXPR] = "expr"};

static const Dtype paired_dtypes[] = {
    {"float4_e2m1fn_x2", FMT_E2M1, 2}, {"complex64", FMT_F32, 2}, {"complex128", FMT_F64, 2}};

static const Json *required_text(const Json *object, const char *key, Diag *diag)
{
    const Json *text = json_require(object, key, JSON_STRING, diag);
    if (!text || *text->string)
        return text;
    return diag_fail_null(diag, text->span, "'%s' must not be empty", key);
}

static const Json *required_names(const Json *object, const char *key, Diag *diag)
{
    const Json *names = json_require(object, key, JSON_OBJECT, diag);
    return json_has_at_most(names, MOST_NAMES, diag) ? names : NULL;
}

static bool read_axis_kind(const Json *json, AxisKind *kind, Diag *diag)
{
    const Json *type = json_optional(json, "type", JSON_STRING, diag);
    *kind = json_get(json, "value")        ? AXIS_CONST
            : json_get(json, "expression") ? AXIS_EXPR
                                           : AXIS_VAR;
    if (!type)
        return true;
    for (*kind = AXIS_VAR; *kind <= AXIS_EXPR; (*kind)++)
        if (strcasecmp(type->string, axis_kinds[*kind]) == 0)
            return true;
    return diag_fail(diag, type->span, "unknown axis type '%s'; give const, var or expr",
                     type->string);
}

static const char *read_expression(Arena *arena, const Json *json, Diag *diag)
{
    const Json *text = required_text(json, "expression", diag);
    if (!text)
        return NULL;
    const char *fault = axis_expression_check(arena, text->string);
    if (fault)
        diag_error(diag, text->span, "in the expression of axis '%s': %s", json->key, fault);
    char *line = arena_strdup(arena, text->string);
    for (char *c = line; (c = strpbrk(c, "\t\r\n"));)
        *c = ' ';
    return line + strspn(line, " ");
}

static void read_axis(Arena *arena, const Json *json, DefinedAxis *axis, Diag *diag)
{
    *axis = (DefinedAxis){.name = json->key, .span = json->span};
    if (!json_expect(json, JSON_OBJECT, diag) || !read_axis_kind(json, &axis->kind, diag))
        return;
    const Json *value =
        axis->kind == AXIS_CONST ? json_require(json, "value", JSON_REAL, diag) : NULL;
    if (value)
        workload_read_size(value, axis->name, &axis->value, diag);
    if (axis->kind == AXIS_EXPR)
        axis->expression = read_expression(arena, json, diag);
}

static bool find_dtype(const char *name, Dtype *dtype)
{
    if (strncmp(name, "torch.", strlen("torch.")) == 0)
        name += strlen("torch.");
    FormatId format = FMT_COUNT;
    format_find_spelt(name, &format);
    for (int i = 0; i < COUNT_OF(paired_dtypes); i++) {
        *dtype = paired_dtypes[i];
        if (strcasecmp(name, dtype->name) == 0 || (format == FMT_E2M1 && dtype->format == format))
            return true;
    }
    if (format != FMT_COUNT)
        *dtype = (Dtype){formats[format].long_name, format, 1};
    return format != FMT_COUNT;
}

static void read_dtype(const Json *json, Dtype *dtype, Diag *diag)
{
    const Json *name = json_require(json, "dtype", JSON_STRING, diag);
    if (!name || find_dtype(name->string, dtype))
        return;
    diag_error(diag, name->span, "'%s' has the unknown dtype '%s'", json->key, name->string);
    DIAG_SUGGEST(diag, name->string, format, FMT_COUNT, formats[format].long_name);
}

static void read_extent(const Definition *definition, const char *owner, const Json *json,
                        Extent *extent, Diag *diag)
{
    bool named = json->kind == JSON_STRING;
    extent->axis = named && !json->whole ? definition_axis(definition, json->string) : NULL;
    if (extent->axis)
        return;
    if (json->whole && json->integer >= 0 && json->integer <= LARGEST_SIZE) {
        extent->value = json->integer;
    } else if (named && !json->whole) {
        diag_error(diag, json->span, "the shape of '%s' uses '%s', which is not among the axes",
                   owner, json->string);
        DIAG_SUGGEST(diag, json->string, i, definition->naxes, definition->axes[i].name);
        if (strpbrk(json->string, "+-*/%"))
            diag_note(diag, NOWHERE, "a formula belongs in an axis of type \"expr\"");
    } else {
        diag_error(diag, json->span,
                   "the shape of '%s' must hold axes and whole numbers from 0 to 2^60", owner);
    }
}

static void read_tensor(Arena *arena, const Definition *definition, const Json *json,
                        DefinedTensor *tensor, Diag *diag)
{
    *tensor = (DefinedTensor){.name = json->key, .description = "", .span = json->span};
    if (!json_expect(json, JSON_OBJECT, diag))
        return;
    const char *description = json_optional_text(json, "description", diag);
    tensor->description = description ? description : "";
    read_dtype(json, &tensor->dtype, diag);
    const Json *shape = json_optional(json, "shape", JSON_ARRAY, diag);
    tensor->scalar = !shape;
    if (!shape) {
        json_refuse_misspelling(json, "shape", diag);
    } else if (shape->count > MAX_RANK) {
        diag_error(diag, shape->span, "'%s' has more than %d axes", tensor->name, MAX_RANK);
    } else {
        tensor->shape = ARENA_ARRAY(arena, Extent, shape->count);
        JSON_EACH (extent, shape)
            read_extent(definition, tensor->name, extent, &tensor->shape[tensor->rank++], diag);
    }
}

static DefinedTensor *read_tensors(Arena *arena, const Definition *definition, const Json *tensors,
                                   int *count, Diag *diag)
{
    DefinedTensor *all = ARENA_ARRAY(arena, DefinedTensor, tensors->count);
    JSON_EACH (tensor, tensors)
        read_tensor(arena, definition, tensor, &all[(*count)++], diag);
    return all;
}

static void check_names(const Definition *definition, Diag *diag)
{
    for (int i = 0; i < definition->ninputs; i++) {
        const DefinedTensor *input = &definition->inputs[i];
        if (definition_axis(definition, input->name))
            diag_error(diag, input->span, "'%s' is both an input and an axis", input->name);
        if (definition_output(definition, input->name))
            diag_error(diag, input->span, "'%s' is both an input and an output", input->name);
    }
}

Definition *definition_parse(Arena *arena, const Source *source, Diag *diag)
{
    int failures = diag_failures(diag);
    const Json *json = json_parse(arena, source, diag);
    if (!json || !json_expect(json, JSON_OBJECT, diag))
        return NULL;
    const Json *name = required_text(json, "name", diag);
    const Json *reference = required_text(json, "reference", diag);
    const Json *axes = required_names(json, "axes", diag);
    const Json *inputs = required_names(json, "inputs", diag);
    const Json *outputs = required_names(json, "outputs", diag);
    if (!name || !reference || !axes || !inputs || !outputs)
        return NULL;
    Definition *definition = ARENA_NEW(arena, Definition);
    definition->name = name->string;
    definition->reference = reference->string;
    definition->op_type = json_optional_text(json, "op_type", diag);
    definition->description = json_optional_text(json, "description", diag);
    definition->entry_point = json_optional_text(json, "custom_inputs_entrypoint", diag);
    definition->axes = ARENA_ARRAY(arena, DefinedAxis, axes->count);
    JSON_EACH (axis, axes)
        read_axis(arena, axis, &definition->axes[definition->naxes++], diag);
    definition->inputs = read_tensors(arena, definition, inputs, &definition->ninputs, diag);
    definition->outputs = read_tensors(arena, definition, outputs, &definition->noutputs, diag);
    check_names(definition, diag);
    return diag_failures(diag) == failures ? definition : NULL;
}

static void put_tensor(Text *out, const DefinedTensor *tensor)
{
    json_open_object(out, tensor->name);
    if (tensor->scalar) {
        json_put_null(out, "shape");
    } else {
        json_open_array(out, "shape");
        for (const Extent *extent = tensor->shape; extent < tensor->shape + tensor->rank;
             extent++) {
            char digits[24];
            snprintf(digits, sizeof digits, "%" PRId64, extent->value);
            json_put_string(out, NULL, extent->axis ? extent->axis->name : digits);
        }
        json_close_array(out);
    }
    json_put_string(out, "dtype", tensor->dtype.name);
    json_put_string(out, "description", tensor->description);
    json_close_object(out);
}

static void put_tensors(Text *out, const char *key, const DefinedTensor *tensors, int count)
{
    json_open_object(out, key);
    for (int i = 0; i < count; i++)
        put_tensor(out, &tensors[i]);
    json_close_object(out);
}

void definition_put_json(Text *out, const char *key, const Definition *definition)
{
    json_open_object(out, key);
    json_put_string(out, "name", definition->name);
    json_put_string(out, "op_type", definition->op_type);
    json_put_string(out, "custom_inputs_entrypoint", definition->entry_point);
    json_open_object(out, "axes");
    for (int i = 0; i < definition->naxes; i++) {
        const DefinedAxis *axis = &definition->axes[i];
        json_open_object(out, axis->name);
        json_put_string(out, "type", axis_kinds[axis->kind]);
        if (axis->kind == AXIS_CONST)
            json_put_integer(out, "value", axis->value);
        if (axis->kind == AXIS_EXPR)
            json_put_string(out, "expression", axis->expression);
        json_close_object(out);
    }
    json_close_object(out);
    put_tensors(out, "inputs", definition->inputs, definition->ninputs);
    put_tensors(out, "outputs", definition->outputs, definition->noutputs);
    json_put_string(out, "reference", definition->reference);
    json_close_object(out);
}

const DefinedAxis *definition_axis(const Definition *definition, const char *name)
{
    for (int i = 0; i < definition->naxes; i++)
        if (strcmp(definition->axes[i].name, name) == 0)
            return &definition->axes[i];
    return NULL;
}

static const DefinedTensor *find_tensor(const DefinedTensor *tensors, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (strcmp(tensors[i].name, name) == 0)
            return &tensors[i];
    return NULL;
}

const DefinedTensor *definition_input(const Definition *definition, const char *name)
{
    return find_tensor(definition->inputs, definition->ninputs, name);
}

const DefinedTensor *definition_output(const Definition *definition, const char *name)
{
    return find_tensor(definition->outputs, definition->noutputs, name);
}
