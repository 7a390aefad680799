/* Collects typed values and files, and turns them into the fields that routes read. */
#include "api/formats/file.h"

#include "api/base/numbers.h"
#include "api/base/writer.h"
#include "api/formats/base64.h"
#include "api/formats/contents.h"
#include "api/formats/foreign.h"
#include "api/formats/json_tensor.h"
#include "api/formats/typed.h"
#include "api/request/arguments.h"
#include "api/request/scan.h"

enum {
    B64_SEARCHED_BYTES = 256,
    LONGEST_SEARCHED_STEPS = 256 << 10,
    LONGEST_REPEATED_VALUE = 4096,
    WORK_PER_NAME = 256
};

/* ---- Adding ---- */

/* Returns the dot of a name such as input.shape, or NULL. */
static const char *find_member_dot(const char *name)
{
    const char *dot = strrchr(name, '.');
    for (const char *const *member = description_members; dot && dot > name && *member; member++)
        if (strcmp(dot + 1, *member) == 0)
            return dot;
    return NULL;
}

/* Sets the field's value from trimmed text that is no table. */
static bool set_typed_value(api_job *job, field *f, text value, const char *origin)
{
    if (!typed_to_json(job, value, &f->value))
        return false;
    f->origin = f->value.data == value.data ? origin : f->value.data;
    return true;
}

bool form_add_typed(api_job *job, form *f, const char *name, text value)
{
    field added = {.name = name, .value = text_of(""), .pending = true};
    text trimmed = value;
    if (!strip_text_file(job, name, &trimmed))
        return false;
    if (base64_is_url(trimmed))
        return base64_decode(job, name, trimmed, &added.file) && form_add(job, f, added);
    if (!find_member_dot(name) && typed_is_table(job, trimmed))
        added.file = value;
    else if (!set_typed_value(job, &added, trimmed, value.data))
        return false;
    return form_add(job, f, added);
}

bool form_add_file(api_job *job, form *f, const char *name, text bytes)
{
    bytes.data = bytes.data ? bytes.data : "";
    return form_add(job, f,
                    (field){.name = name, .value = text_of(""), .file = bytes, .pending = true});
}

/* ---- Files that hold arguments ---- */

/* Returns the name's dot if the field is a member. A tensor's file is none, even one named
 * "fc.data". */
static const char *member_dot(const field *f)
{
    return f->pending && !f->file.data && !field_is_null(f) ? find_member_dot(f->name) : NULL;
}

static bool has_members(const form *f, const char *name)
{
    for (const field *other = f->fields; other < f->fields + f->count; other++) {
        const char *dot = member_dot(other);
        if (dot && text_is(text_between(other->name, dot), name))
            return true;
    }
    return false;
}

/* Beside steps, `model` is a name like any other, such as that of a file of weights. */
static bool is_part_of_model(const form *all, const char *name)
{
    if (strcmp(name, "model") == 0 || strcmp(name, "model_data") == 0)
        return !form_find(all, "steps");
    if (strcmp(name, "labels") == 0)
        return form_find(all, "model") && !form_find(all, "steps");
    return strcmp(name, "candidate_data") == 0;
}

/* Only the route knows the type and shape that a candidate's raw dump has by default. */
static bool is_read_by_route(const form *all, const char *name)
{
    return strcmp(name, "candidate") == 0 || is_part_of_model(all, name);
}

/* Gives a value to a file that holds what someone could have typed, such as a form's field. */
static bool read_as_typed(api_job *job, const form *all, field *f)
{
    if (f->file.size == 0 || !contents_are_text(f->file))
        return true;
    if (contents_have_signature(f->file) || foreign_find(f->file))
        return true;
    if (!job_charge_work(job, (double)all->count * WORK_PER_NAME))
        return false;
    text trimmed = scan_trim(job, text_without_bom(f->file));
    if (base64_is_url(trimmed) && scan_for(job, trimmed, text_of(";base64,")))
        return base64_decode(job, f->name, trimmed, &f->file);
    if (trimmed.size == 0 || typed_is_table(job, trimmed) || has_members(all, f->name))
        return true;
    field typed = *f;
    if (!set_typed_value(job, &typed, trimmed, f->file.data))
        return false;
    bool is_list = text_starts(typed.value, "[") && contents_resemble_numbers(f->file);
    if (is_read_by_route(all, f->name) && !is_list)
        return true;
    typed.file = (text){0};
    typed.was_file = true;
    *f = typed;
    return true;
}

/* Makes a file of a data: URL in JSON, or of an object that begins with "b64". Reading it here lets
 * it be an archive or an image with options, as a part may be. */
static bool decode(api_job *job, field *f)
{
    if (f->binary)
        return true;
    if (base64_is_url(field_unquoted(f)))
        return json_tensor_decode(job, f->name, f, &f->file);
    size_t searched = f->value.size < B64_SEARCHED_BYTES ? f->value.size : B64_SEARCHED_BYTES;
    if (!text_starts(f->value, "{") || !memmem(f->value.data, searched, "\"b64\"", 5))
        return true;
    form *members;
    if (!ALLOCATE(job, members, 1))
        return false;
    if (!json_tensor_read_members(job, f, members))
        return false;
    const field *encoded = form_take(members, "b64");
    if (!encoded)
        return true;
    f->members = members->count > 0 ? members : NULL;
    return json_tensor_decode(job, f->name, encoded, &f->file);
}

/* ---- Repeated names and members ---- */

static bool is_repeatable(const field *f)
{
    return f->pending && !f->file.data && f->value.size <= LONGEST_REPEATED_VALUE;
}

/* Makes `first` the list of its value and those of the later fields with its name, which become
 * null. Python's requests sends a list that way. */
static bool join_repeats(api_job *job, field *first, const field *end)
{
    writer list = {.arena = job->arena};
    if (!job_charge_work(job, (double)(end - first) * WORK_PER_NAME))
        return false;
    for (field *later = first + 1; later < end; later++) {
        if (!is_repeatable(later) || strcmp(later->name, first->name) != 0)
            continue;
        if (list.size == 0)
            writer_printf(&list, "[%.*s", (int)first->value.size, first->value.data);
        writer_printf(&list, ",%.*s", (int)later->value.size, later->value.data);
        *later = (field){.name = "", .value = text_of("null"), .pending = true};
    }
    if (list.size > 0) {
        writer_puts(&list, "]");
        first->value = writer_join(&list);
        first->origin = first->value.data;
    }
    return true;
}

static bool is_absent(const field *f)
{
    return f->pending && !f->file.data && field_is_null(f);
}

/* Adds the field NAME.MEMBER to the members of NAME, which it first adds to the form if need be. */
static bool add_member(api_job *job, form *f, field member, const char *dot)
{
    member.owner = text_copy(job->arena, text_between(member.name, dot));
    member.name = dot + 1;
    member.pending = false;
    if (strcmp(member.name, "shape") == 0 && text_is_number(member.value)) {
        member.value =
            text_of(text_format(job->arena, "[%.*s]", (int)member.value.size, member.value.data));
        member.origin = member.value.data;
    }
    field *owner = (field *)form_find(f, member.owner);
    if (!owner) {
        form_take(f, member.owner); /* it may be there as a null */
        if (!form_add(job, f, (field){.name = member.owner, .value = text_of("")}))
            return false;
        owner = &f->fields[f->count - 1];
    }
    if (!owner->members && !ALLOCATE(job, owner->members, 1))
        return false;
    return form_add(job, owner->members, member);
}

/* ---- Files that hold tensors ---- */

/* An archive of one tensor stands for that tensor, unless the request refers to the tensor by the
 * name inside. */
static bool keeps_own_name(api_job *job, const form *all, const field *archive, const char *own)
{
    for (const field *other = all->fields; other < all->fields + all->count; other++)
        if (other != archive && !is_absent(other) && strcmp(other->name, archive->name) == 0)
            return true;
    const field *steps = form_find(all, "steps");
    const char *quoted = text_format(job->arena, "\"%s\"", own);
    text searched = steps && !steps->binary ? steps->value : text_of("");
    /* Very long steps are taken to use it, since searching them for each file would be quadratic.
     */
    bool is_used =
        searched.size > LONGEST_SEARCHED_STEPS || scan_for(job, searched, text_of(quoted));
    return !description_names_operand(archive->name) && (is_used || description_names_operand(own));
}

/* Adds the tensors of an archive to `finished`. */
static bool unpack(api_job *job, const form *all, const field *archive, form *finished)
{
    description d = {{.name = archive->name}};
    form found = {0};
    if (!contents_read(job, &d, archive->file, &found))
        return false;
    if (found.count == 1 && !keeps_own_name(job, all, archive, found.fields->name))
        found.fields->name = archive->name;
    for (int i = 0; i < found.count; i++)
        if (!form_add(job, finished, found.fields[i]))
            return false;
    return true;
}

/* Leaves a field that has a file or members with only the tensor that they make. */
static bool read_tensor(api_job *job, field *f)
{
    tensor *t;
    if (!ALLOCATE(job, t, 1))
        return false;
    if (!json_tensor_read(job, f, t))
        return false;
    *f = (field){.name = f->name, .archive = f->archive, .binary = t};
    return true;
}

/* ---- Finishing ---- */

static bool read_values(api_job *job, form *f)
{
    field *end = f->fields + f->count;
    /* Members come first, since a file that has any is read as a tensor. */
    for (field *each = f->fields; each < end; each++)
        if (each->file.data && find_member_dot(each->name) && !read_as_typed(job, f, each))
            return false;
    for (field *each = f->fields; each < end; each++) {
        if (each->file.data && !read_as_typed(job, f, each))
            return false;
        if (!each->file.data && !decode(job, each))
            return false;
    }
    for (field *each = f->fields; each < end; each++)
        if (each->name[0] && is_repeatable(each) && !join_repeats(job, each, end))
            return false;
    return true;
}

/* Moves every field but the members into `finished`. */
static bool move_fields(api_job *job, const form *f, form *finished)
{
    for (const field *each = f->fields; each < f->fields + f->count; each++) {
        if (is_absent(each) || member_dot(each))
            continue;
        bool unpacks = contents_are_archive(each->file) && !each->members &&
                       !is_read_by_route(f, each->name) && !has_members(f, each->name);
        field moved = *each;
        moved.pending = false;
        if (!(unpacks ? unpack(job, f, each, finished) : form_add(job, finished, moved)))
            return false;
    }
    return true;
}

/* Whether the field has members but no values. The route reads it, since a suite of test vectors
 * takes a tensor whose shape is absent or has bounds. */
static bool is_left_open(const field *f)
{
    if (!f->members || f->file.data || f->binary || f->value.size > 0)
        return false;
    if (form_find(f->members, "data") || form_find(f->members, "b64"))
        return false;
    if (form_find(f->members, "fill") || form_find(f->members, "random"))
        return !form_find(f->members, "shape");
    return true;
}

bool form_finish(api_job *job, form *f)
{
    if (f->count == 0)
        return true;
    form finished = {0};
    if (!read_values(job, f))
        return false;
    if (!move_fields(job, f, &finished))
        return false;
    for (const field *each = f->fields; each < f->fields + f->count; each++) {
        const char *dot = member_dot(each);
        if (dot && !add_member(job, &finished, *each, dot))
            return false;
    }
    *f = finished;
    for (int i = 0; i < f->count; i++) {
        field *each = &f->fields[i];
        bool is_unread = each->file.data || (each->members && !is_left_open(each));
        if (is_unread && !is_read_by_route(f, each->name) && !read_tensor(job, each))
            return false;
    }
    return true;
}
