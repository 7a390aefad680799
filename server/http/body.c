/* Stores a body as it arrives: in one growing piece if its length is known, and otherwise in a list
 * of pieces. */
#include "server/http/body.h"

#include <assert.h>

enum {
    GROWTH = 64,             /* of the buffer for a body of known length */
    SMALLEST_STEP = 1024,    /* bytes; the first buffer for a longer body is at least this */
    LARGEST_PIECE = 4 << 20, /* of a chunked body; copying one takes a millisecond or two */
};

typedef struct body_piece {
    struct body_piece *previous;
    size_t size, capacity;
    _Alignas(SP_ALIGNMENT) char data[]; /* followed by a NUL */
} body_piece;

static body_piece *new_piece(arena *a, size_t capacity)
{
    /* The arena aligns only allocations of some size. */
    size_t bytes = sizeof(body_piece) + capacity + 1;
    sp_allocator aligned = arena_allocator(a);
    body_piece *piece = aligned.allocate(aligned.context, bytes);
    if (piece)
        *piece = (body_piece){.capacity = capacity};
    return piece;
}

static void fill(body_piece *piece, const char *data, size_t size)
{
    assert(size <= piece->capacity - piece->size);
    memcpy(piece->data + piece->size, data, size);
    piece->size += size;
    piece->data[piece->size] = '\0';
}

/* A body of known length stays in one piece. That runs ahead of what has arrived by a fixed factor
 * at most, so a client cannot hold memory by merely announcing a body. The sizes count down from
 * the whole, so that the last move copies only a small fraction of it. */
static bool enlarge(request_body *b, arena *a, size_t needed)
{
    size_t capacity = (size_t)b->declared;
    while (capacity / GROWTH >= needed && capacity / GROWTH >= SMALLEST_STEP)
        capacity /= GROWTH;
    body_piece *larger = new_piece(a, capacity);
    if (!larger)
        return false;
    if (b->last) {
        fill(larger, b->last->data, b->last->size);
        arena_free(a, b->last);
    }
    b->last = larger;
    return true;
}

static bool add_piece(request_body *b, arena *a, size_t needed)
{
    size_t ahead = b->size < LARGEST_PIECE ? b->size : LARGEST_PIECE;
    body_piece *piece = new_piece(a, needed + ahead);
    if (!piece)
        return false;
    piece->previous = b->last;
    b->last = piece;
    return true;
}

bool body_append(request_body *b, arena *a, const char *data, size_t size)
{
    if (!b->last || size > b->last->capacity - b->last->size) {
        bool has_room = b->declared < 0 ? add_piece(b, a, size) : enlarge(b, a, b->size + size);
        if (!has_room)
            return false;
    }
    fill(b->last, data, size);
    b->size += size;
    return true;
}

static bool join(request_body *b, const api_request *request)
{
    arena *a = request->arena;
    body_piece *whole = new_piece(a, b->size);
    if (!whole)
        return false;
    char *start = whole->data + b->size;
    *start = '\0';
    for (const body_piece *piece = b->last; piece; piece = piece->previous) {
        if (!request->control.proceed(request->control.context, 0)) {
            arena_free(a, whole);
            return false;
        }
        start -= piece->size;
        memcpy(start, piece->data, piece->size);
    }
    for (body_piece *piece = b->last, *previous; piece; piece = previous) {
        previous = piece->previous;
        arena_free(a, piece);
    }
    whole->size = b->size;
    b->last = whole;
    return true;
}

bool body_finish(request_body *b, api_request *request)
{
    if (b->last && b->last->previous && !join(b, request))
        return false;
    request->body = (text){b->last ? b->last->data : "", b->size};
    return true;
}
