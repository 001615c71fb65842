#include "storage/formats/text/stretches.h"

#include "storage/formats/text/search.h"

/* Reads on to the end of the line that starts at the range's last byte, and ends that with a line feed. A CR
 * there stays, or the line feed of a blank line would pair with a CR before it. */
static bool append_lines(SkepBytes *text, SkepByteRange range, SkepTextSource *source, SkepBudget *budget,
                         GError **error) {
    size_t start = text->size, searched = start + range.n_bytes - 1;
    source->offset = range.offset;
    for (size_t n_wanted = range.n_bytes + SKEP_USUAL_LINE_BYTES;; n_wanted = text->size - start) {
        size_t n_read = n_wanted;
        char *room = (char *)skep_bytes_room(text, budget, n_wanted + 1, error);
        if (!room || !skep_text_source_read(source, room, &n_read, budget, error))
            return false;
        char *bytes = text->buffer.data;
        size_t size = text->size + n_read;
        searched = text->size =
            (size_t)(skep_find_either(bytes + searched, bytes + size, '\n', '\r') - bytes);
        if (searched < size || n_read < n_wanted) {
            text->size += searched < size && bytes[searched] == '\r';
            bytes[text->size++] = '\n';
            return true;
        }
    }
}

bool skep_stretches_gather(SkepStretches *stretches, const SkepByteRange *ranges, uint32_t n_ranges,
                           SkepTextSource *source, SkepBudget *budget, GError **error) {
    SkepBytes *text = &stretches->text;
    stretches->ranges = ranges;
    stretches->n_ranges = n_ranges;
    for (uint32_t i = 0; i < n_ranges; i++) {
        stretches->starts[i] = text->size;
        if (!append_lines(text, ranges[i], source, budget, error))
            return false;
    }
    source->input = stretches->input = skep_input_from_memory(
        &(SkepFileStatus){.path = source->path, .size = text->size}, text->buffer.data);
    source->offset = 0;
    source->end = source->limit = text->size;
    return true;
}

uint64_t skep_stretches_file_offset(const SkepStretches *stretches, uint64_t offset) {
    for (uint32_t i = stretches->n_ranges; i-- > 0;)
        if (stretches->starts[i] <= offset)
            return stretches->ranges[i].offset + offset - stretches->starts[i];
    return offset;
}

void skep_stretches_clear(SkepStretches *stretches) {
    g_clear_pointer(&stretches->input, skep_input_close);
    skep_bytes_clear(&stretches->text);
}
