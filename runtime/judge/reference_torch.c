/* Talks to runtime/bridge/reference.py. It draws each call's inputs into the judge's own buffer, so
 * a generator need not give the same values twice. */
#include "runtime/judge/described.h"
#include "runtime/judge/reference.h"
#include "runtime/judge/secret.h"
#include "solar/torch/request.h"

/* What goes wrong in the helper is never the solution's fault. */
static const Reply *ask(Reference *reference, RequestKind kind, Text *text,
                        const Arguments *arguments, Verdict *verdict)
{
    Verdict own = {0};
    const Reply *reply = remote_ask(&reference->helper, kind, text_string(text), arguments, &own);
    const char *log = text_string(&own.log);
    verdict->out_of_memory |= own.out_of_memory;
    verdict->flags[FLAG_HARNESS_FAULT] |= own.flags[FLAG_HARNESS_FAULT];
    if (own.out_of_memory)
        verdict_harness_fault(verdict, "%s", log);
    else if (own.flags[FLAG_HARNESS_FAULT] || (!reply && remote_is_overdue(&reference->helper)))
        verdict_fail(verdict, own.status, "%s", log);
    else if (!reply)
        verdict_fail(verdict, STATUS_INVALID_REFERENCE, "%s", log);
    text_free(&own.log);
    text_free(text);
    return reply;
}

static bool load(Reference *reference, Verdict *verdict)
{
    const Problem *problem = reference->problem;
    Text text = {0};
    json_open_object(&text, NULL);
    json_put_string(&text, "name", problem->name);
    json_put_string(&text, "text", problem->torch->text);
    json_put_bool(&text, "kernelbench", problem->torch->kernelbench);
    json_put_bool(&text, "name_rules",
                  problem->definition && problem->definition->dialect == DIALECT_EXECBENCH);
    json_close_object(&text);
    return ask(reference, REQUEST_LOAD, &text, NULL, verdict);
}

static const Layout *torch_plan(Reference *reference, Arena *arena, const Workload *workload,
                                bool native, Verdict *verdict)
{
    Diag diag = {0};
    const Layout *layout = NULL;
    const char *request = request_workload(arena, reference->problem, workload, &diag);
    if (request && (reference->helper.loaded || load(reference, verdict))) {
        Text text = {0};
        text_printf(&text, "{\"workload\": %s, \"native\": %s, \"seed\": %u}", request,
                    native ? "true" : "false", (unsigned)secret_word());
        const Reply *reply = ask(reference, REQUEST_PLAN, &text, NULL, verdict);
        if (reply)
            layout = described_layout(arena, reference->problem, workload, reply->text, &diag);
    }
    if (diag_failures(&diag))
        verdict_fail(verdict, STATUS_INVALID_REFERENCE, "%s", text_string(&diag.log));
    text_free(&diag.log);
    return layout;
}

static bool torch_attach(const Stage *stage, Verdict *verdict)
{
    return remote_map(&stage->reference->helper, stage->own, verdict);
}

static const Reply *ask_on_stage(const Stage *stage, RequestKind kind, Text *text, Verdict *verdict)
{
    Arguments arguments = {0};
    layout_arguments(stage->layout, &arguments, 0);
    if (stage->reference->helper.loaded)
        return ask(stage->reference, kind, text, &arguments, verdict);
    text_free(text);
    verdict_fail(verdict, STATUS_INVALID_REFERENCE, "the reference failed on an earlier call");
    return NULL;
}

static bool torch_draw(const Stage *stage, Call *call, Verdict *verdict)
{
    Text text = {0};
    text_printf(&text, "{\"seed\": %llu, \"on_host\": %s}", (unsigned long long)call->seed,
                stage->own->share.fd && !stage->shared->share.fd ? "true" : "false");
    const Reply *reply = ask_on_stage(stage, REQUEST_DRAW, &text, verdict);
    if (!reply)
        return false;
    text_puts(&call->scalars, reply->text);
    described_scalars(stage->layout, reply->text, &call->arguments);
    EACH_SLOT (slot, stage->layout)
        if (slot->kind == SLOT_TENSOR && slot->role != ROLE_OUTPUT)
            stage->device->ops->copy(stage->device,
                                     stage->shared->data + call->shift + slot->offset,
                                     stage_expected(stage, slot), slot->bytes);
    return true;
}

static void torch_recall(const Stage *stage, const Call *call)
{
    (void)stage, (void)call;
}

static bool torch_run(const Stage *stage, const Call *call, Verdict *verdict)
{
    (void)call;
    Text text = {0};
    text_puts(&text, "{\"precise\": false}");
    return ask_on_stage(stage, REQUEST_RUN, &text, verdict);
}

static bool torch_run_precisely(const Stage *stage, const Call *call)
{
    (void)call;
    Text text = {0};
    Verdict ignored = {0}; /* If the helper has died, the next draw says so. */
    text_puts(&text, "{\"precise\": true}");
    const Reply *reply = ask_on_stage(stage, REQUEST_RUN, &text, &ignored);
    text_free(&ignored.log);
    return reply && strcmp(reply->text, "true") == 0;
}

static void torch_close(Reference *reference)
{
    remote_stop(&reference->helper);
}

Reference *torch_reference_open(Arena *arena, const Problem *problem, Remote helper)
{
    static const ReferenceOps ops = {torch_plan, torch_attach,        torch_draw, torch_recall,
                                     torch_run,  torch_run_precisely, torch_close};
    Reference *reference = ARENA_NEW(arena, Reference);
    *reference = (Reference){&ops, problem, helper};
    remote_start(&reference->helper); /* If this fails, the first workload reports it. */
    return reference;
}
