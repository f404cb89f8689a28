/* Writes random kernels. Every tensor has axes of SIDE, and a subscript that may leave them is
 * either wrapped, clamped or guarded; now and then it is not, so that refusals are tested too. */
#include "tests/count/oracle.h"

enum { SIDE = 5, MOST_TENSORS = 32, MOST_NAMES = 6 };

typedef struct Writer {
    Arena *arena;
    Random *random;
    Text text;
    int depth; /* Indices in scope: i0, i1 and so on. */
    int ntensors, serial;
    struct {
        const char *name;
        int rank;
        bool mutable;
    } tensors[MOST_TENSORS];
} Writer;

#define PICK(w, lo, hi) random_between((w)->random, lo, hi)
#define SAY(w, ...) arena_printf((w)->arena, __VA_ARGS__)

static const char *an_index(Writer *w)
{
    return w->depth ? SAY(w, "i%d", PICK(w, 0, w->depth - 1)) : SAY(w, "%d", PICK(w, 0, SIDE - 1));
}

static const char *inside(Writer *w, int level);

static const char *affine(Writer *w, int level)
{
    const char *a = an_index(w), *b = an_index(w);
    int p = PICK(w, 1, 4), q = PICK(w, -3, 3), r = PICK(w, -3, 3);
    switch (PICK(w, 0, level > 0 ? 8 : 3)) {
    case 0:
        return a;
    case 1:
        return SAY(w, "%s + %d", a, r);
    case 2:
        return SAY(w, "%s - %s + %d", a, b, r);
    case 3:
        return SAY(w, "%d * %s + %d * %s + %d", p, a, q, b, r);
    case 4:
        return SAY(w, "(%s) // %d", affine(w, level - 1), p + 1);
    case 5:
        return SAY(w, "(%s) %% %d + %s", affine(w, level - 1), p + 1, b);
    case 6:
        return SAY(w, "%s(%s, %s)", r > 0 ? "min" : "max", affine(w, level - 1), a);
    case 7:
        return SAY(w, "abs(%s)", affine(w, level - 1));
    default:
        return SAY(w, "id[%s] + %d * %s", inside(w, level - 1), r / 2, b);
    }
}

/* An index expression from 0 to SIDE - 1. */
static const char *inside(Writer *w, int level)
{
    switch (PICK(w, 0, level > 0 ? 14 : 8)) {
    case 8:
        return SAY(w, "%s // 2", an_index(w));
    case 9:
        return SAY(w, "(%s) %% %d", affine(w, level - 1), PICK(w, 2, SIDE));
    case 10:
        return SAY(w, "max(0, min(%s, %d))", affine(w, level - 1), SIDE - 1);
    case 11:
        return SAY(w, "%s[%s]", PICK(w, 0, 1) ? "id" : "slot", inside(w, level - 1));
    case 12: {
        const char *row = an_index(w);
        return SAY(w, "page[%s, %s // 2]", row, an_index(w));
    }
    case 13:
        return SAY(w, "%d - %s", SIDE - 1, an_index(w));
    case 14:
        return SAY(w, "%s // 2 * 2", an_index(w));
    default:
        return an_index(w);
    }
}

static const char *guard(Writer *w, int level)
{
    static const char *const tests[] = {"<", "<=", ">", ">=", "==", "!=", "<=", ">="};
    const char *first = level > 0 && PICK(w, 0, 3) == 0 ? guard(w, level - 1) : NULL;
    const char *left = affine(w, level), *test = tests[PICK(w, 0, 7)];
    const char *own = SAY(w, "%s %s %s", left, test, affine(w, 0));
    int joint = PICK(w, 0, 2);
    return first ? SAY(w, "(%s %s %s)", first, joint ? joint == 1 ? "or" : "and" : "and not", own)
                 : own;
}

static const char *binder(Writer *w)
{
    const char *a = an_index(w), *range = SAY(w, "%d", SIDE);
    switch (PICK(w, 0, 9)) {
    case 0:
        range = SAY(w, "%s + 1", a);
        break;
    case 1:
        range = SAY(w, "max(0, %s - 1) .. min(%s + 2, %d)", a, a, SIDE);
        break;
    case 2:
        range = SAY(w, "id[%s] .. len[%s]", a, a);
        break;
    case 3:
        range = SAY(w, "len[%s]", a);
        break;
    case 4:
        range = SAY(w, "1 .. %d", PICK(w, 1, SIDE));
        break;
    default:
        break;
    }
    return SAY(w, "i%d in %s", w->depth++, range);
}

/* Leaves its indices in scope. */
static const char *domain(Writer *w)
{
    const char *text = binder(w);
    if (w->depth < MOST_NAMES - 1 && PICK(w, 0, 2) == 0)
        text = SAY(w, "%s, %s", text, binder(w));
    return PICK(w, 0, 3) ? text : SAY(w, "%s if %s", text, guard(w, 1));
}

static const char *a_read(Writer *w)
{
    int t = PICK(w, 0, 1) ? w->ntensors - 1 - PICK(w, 0, 1) : PICK(w, 0, w->ntensors - 1);
    const char *text = w->tensors[t].name, *padding = NULL;
    for (int a = 0; a < w->tensors[t].rank; a++) {
        bool padded = !padding && PICK(w, 0, 5) == 0;
        const char *subscript = padded ? padding = affine(w, 0) : inside(w, 2);
        text = SAY(w, "%s%s%s%s", text, a ? ", " : "[", subscript,
                   a == w->tensors[t].rank - 1 ? "]" : "");
    }
    if (!padding || PICK(w, 0, 40) == 0)
        return text;
    return SAY(w, "(%s >= 0 and %s < %d ? %s : 0.0)", padding, padding, SIDE, text);
}

static const char *value(Writer *w, int level)
{
    int depth = w->depth, kind = level ? PICK(w, 0, depth < MOST_NAMES - 1 ? 9 : 5) : 0;
    const char *head = kind >= 6 ? domain(w) : kind == 3 ? guard(w, 1) : NULL;
    const char *x = kind ? value(w, level - 1) : a_read(w), *y = a_read(w), *text = x;
    if (kind == 1 || kind == 2)
        text = SAY(w, "(%s %c %s)", x, kind == 1 ? '+' : '*', y);
    else if (kind == 3)
        text = SAY(w, "(%s ? %s : %s)", head, x, y);
    else if (kind == 4 || kind == 5)
        text = SAY(w, "%s(%s)", kind == 4 ? "tanh" : "bf16", x);
    else if (kind == 6)
        text = SAY(w, "max(%s for %s)", x, head);
    else if (kind == 7)
        text = SAY(w, "sum(%s * %s * %s for %s)", x, y, a_read(w), head);
    else if (kind > 7)
        text = SAY(w, "sum(%s * %s for %s)", x, y, head);
    w->depth = depth;
    return text;
}

static void add_tensor(Writer *w, const char *name, int rank, bool mutable)
{
    w->tensors[w->ntensors].name = name;
    w->tensors[w->ntensors].rank = rank;
    w->tensors[w->ntensors++].mutable = mutable;
}

static void define(Writer *w)
{
    int depth = w->depth, rank = PICK(w, 0, depth > 1 ? 1 : 2);
    bool mutable = PICK(w, 0, 1);
    const char *name = SAY(w, "t%d", w->serial++);
    text_printf(&w->text, "%s %s", mutable ? "var" : "let", name);
    for (int a = 0; a < rank; a++)
        text_printf(&w->text, "%si%d in %d%s", a ? ", " : "[", w->depth++, SIDE,
                    a == rank - 1 ? "]" : "");
    text_printf(&w->text, " = %s;\n", value(w, 2));
    w->depth = depth;
    add_tensor(w, name, rank, mutable);
}

static void update(Writer *w)
{
    int depth = w->depth, t = w->ntensors - 1;
    while (!w->tensors[t].mutable || (t > 0 && PICK(w, 0, 3) == 0))
        t--;
    bool adds = PICK(w, 0, 2) == 0;
    text_puts(&w->text, w->tensors[t].name);
    for (int a = 0, rank = w->tensors[t].rank; a < rank; a++) {
        const char *subscript = PICK(w, 0, 2) ? inside(w, 1) : SAY(w, "i%d", w->depth++);
        text_printf(&w->text, "%s%s%s", a ? ", " : "[", subscript, a == rank - 1 ? "]" : "");
    }
    text_printf(&w->text, " %s %s;\n", adds ? "+=" : "=", value(w, 1));
    w->depth = depth;
}

static void statement(Writer *w)
{
    int depth = w->depth, ntensors = w->ntensors, kind = PICK(w, 0, depth < 2 ? 6 : 3);
    if (kind < 4) {
        (kind < 2 && ntensors < MOST_TENSORS ? define : update)(w);
        return;
    }
    text_printf(&w->text, "%s %s {\n", kind == 4 ? "for" : "scan",
                kind == 4 ? domain(w) : binder(w));
    for (int n = PICK(w, 0, 2); n > 0; n--)
        statement(w);
    if (kind == 4) {
        const char *row = inside(w, 1);
        text_printf(&w->text, "Z[%s] += %s;\n", row, value(w, 1));
    } else {
        update(w);
    }
    text_puts(&w->text, "}\n");
    w->depth = depth;
    w->ntensors = ntensors;
}

const char *random_program(Arena *arena, Random *random)
{
    Writer writer = {arena, random, .depth = 0}, *w = &writer;
    text_printf(&w->text,
                "kernel random {\ndim N = %d;\ninout S: f32[N, N];\ninput A: bf16[N, N];\n"
                "input B: e4m3[N, N, N];\ninput C: e2m1[N];\ninput id: i32[N] in N;\n"
                "input slot: i64[N] in N distinct;\ninput len: i32[N] in N + 1;\n"
                "input raw: i32[N, N] in N;\noutput Y: f16[%d, %d];\ninout Z: f32[N];\n"
                "let page[r in N, c in N] = max(raw[r, k] for k in c .. min(c + 2, N));\n",
                SIDE, PICK(w, 1, SIDE), SIDE - 1);
    add_tensor(w, "S", 2, true);
    add_tensor(w, "C", 1, false);
    add_tensor(w, "B", 3, false);
    add_tensor(w, "A", 2, false);
    for (int n = PICK(w, 0, 4); n > 0; n--)
        statement(w);
    w->depth = 2;
    text_printf(&w->text, "Y[i0, i1] = %s;\n}\n", value(w, 2));
    return text_finish(&w->text, arena);
}

static const char *lattice_form(Writer *w, int largest)
{
    const char *text = SAY(w, "%d", PICK(w, -60, 200));
    for (int i = 0; i < w->depth; i++)
        if (PICK(w, 0, 3))
            text = SAY(w, "%s + %d * i%d", text, PICK(w, -largest, largest), i);
    int kind = PICK(w, 0, 4);
    return kind < 2 ? SAY(w, "(%s) %s %d", text, kind ? "//" : "%", PICK(w, 2, 23)) : text;
}

const char *random_lattice(Arena *arena, Random *random)
{
    Writer writer = {arena, random, .depth = 0}, *w = &writer;
    w->depth = PICK(w, 2, 3);
    text_puts(&w->text, "kernel lattice {\ninput X: e4m3[6000, 3];\noutput Y: f32;\nY = max(0");
    for (int n = PICK(w, 1, 3); n > 0; n--) {
        const char *row = lattice_form(w, 13);
        text_printf(&w->text, " + X[3000 + %s, (%s) %% 3]", row,
                    PICK(w, 0, 2) ? "0" : lattice_form(w, 2));
    }
    for (int i = 0; i < w->depth; i++)
        text_printf(&w->text, "%s i%d in -3 .. %d", i ? "," : " for", i,
                    PICK(w, 1, w->depth == 2 ? 45 : 11));
    for (int i = 0, n = PICK(w, 0, 3); i < n; i++)
        text_printf(&w->text, "%s %s > 1", i ? "," : " if", lattice_form(w, 9));
    text_puts(&w->text, ");\n}\n");
    return text_finish(&w->text, arena);
}
