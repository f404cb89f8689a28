/* Looks the names of a rule up in a kernel or in a definition. */
#include "solar/problem/selection.h"

#include <string.h>

/* Zeroed if there is no such tensor, which makes it a real without axes. */
typedef struct Operand {
    int rank;
    FormatId format;
} Operand;

static Operand find_operand(const Problem *problem, const char *name, bool output)
{
    if (problem->definition) {
        const DefinedTensor *tensor =
            (output ? definition_output : definition_input)(problem->definition, name);
        return tensor ? (Operand){tensor->rank, tensor->dtype.format} : (Operand){0};
    }
    for (int i = 0; i < problem->kernel->ntensors; i++) {
        const Tensor *tensor = problem->kernel->tensors[i];
        if (tensor->role == (output ? ROLE_OUTPUT : ROLE_INPUT) && strcmp(tensor->name, name) == 0)
            return (Operand){tensor->rank, tensor->format};
    }
    return (Operand){0};
}

bool selections_check(const Problem *problem, const Tolerance *tolerance, Diag *diag)
{
    for (int i = 0; (problem->kernel || problem->definition) && i < tolerance->nselects; i++) {
        const SelectRule *rule = &tolerance->selects[i];
        Operand output = find_operand(problem, rule->output, true);
        Operand input = find_operand(problem, rule->input, false);
        if (!formats[output.format].integer || output.format == FMT_BOOL)
            diag_error(diag, rule->span, "'%s' has no output '%s' that is a tensor of indices",
                       problem->name, rule->output);
        else if (!input.rank)
            diag_error(diag, rule->span, "'%s' has no input '%s' with an axis to select along",
                       problem->name, rule->input);
        else
            continue;
        return false;
    }
    return true;
}
