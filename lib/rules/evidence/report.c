#include "rules/evidence/report.h"

#include <math.h>

/* A section is stored with its verdict, and is sent whenever the patch or promotion is read. */
#define SECTION_BYTES_MAX MIB

static bool has_nul(json_t *json)
{
    if (json_is_string(json))
        return strlen(json_string_value(json)) != json_string_length(json);
    const char *key;
    size_t index;
    json_t *value;
    json_object_foreach (json, key, value)
        if (has_nul(value))
            return true;
    json_array_foreach (json, index, value)
        if (has_nul(value))
            return true;
    return false;
}

static finding_t decode_finding(decoding_t *decoding, json_t *json)
{
    finding_t self = {0};
    const char *advice;
    decode_unpack(decoding, json, "{s:s, s:I, s:s, s:s, s:{}}", "path", &self.path, "line",
                  &self.line, "message", &self.message, "advice", &advice, "witness");
    decode_text_or_null(decoding, json_object_get(json, "test"));
    if (self.line < 0 || self.line > INT32_MAX)
        decode_note_flaw(decoding, "A finding is on an impossible line");
    return self;
}

static section_t decode_section(decoding_t *decoding, const char *name, json_t *json)
{
    section_t self = {name, .share = NAN, .json = json};
    json_t *skipped = NULL, *failure = NULL, *share = NULL, *not_checked = NULL, *findings = NULL;
    decode_unpack(decoding, json, "{s:s, s:o, s:o, s:o, s:o, s:o, s:{}}", "summary", &self.summary,
                  "skipped", &skipped, "failure", &failure, "share", &share, "not_checked",
                  &not_checked, "findings", &findings, "evidence");
    self.skipped = decode_text_or_null(decoding, skipped);
    self.failure = decode_text_or_null(decoding, failure);
    json_t *doubt = NULL;
    decode_unpack(decoding, json, "{s:o}", "doubt", &doubt);
    self.doubt = decode_text_or_null(decoding, doubt);
    if (share && !json_is_null(share))
        decode_unpack(decoding, share, "F", &self.share);
    self.not_checked = decode_strings(decoding, not_checked);
    self.findings.items = decode_items(decoding, findings, sizeof(finding_t), &self.findings.count);
    for (size_t i = 0; i < self.findings.count; i++)
        self.findings.items[i] = decode_finding(decoding, json_array_get(findings, i));
    if (self.share < 0 || self.share > 1)
        decode_note_flaw(decoding, "A share is not from 0 to 1");
    if (has_nul(json) || json_dumpb(json, NULL, 0, JSON_COMPACT) > SECTION_BYTES_MAX)
        decode_note_flaw(decoding, "A section has a NUL, or is too large");
    return self;
}

static const replay_t *decode_replay(decoding_t *decoding, json_t *json)
{
    replay_t *self = arena_alloc(decoding->arena, 1, sizeof(*self));
    int reproduces = 0;
    decode_unpack(decoding, json, "{s:b, s:s, s:s}", "reproduces", &reproduces, "before",
                  &self->before, "after", &self->after);
    self->reproduces = reproduces;
    return self;
}

const void *evidence_report_decode(decoding_t *decoding, json_t *json)
{
    evidence_report_t *self = arena_alloc(decoding->arena, 1, sizeof(*self));
    self->unusable = decode_text_or_null(decoding, json_object_get(json, "unusable"));
    json_t *replay = json_object_get(json, "replay");
    self->replay = replay ? decode_replay(decoding, replay) : NULL;
    if (self->unusable || self->replay)
        return self;
    decode_unpack(decoding, json, "{s:{}}", "sections");
    json_t *sections = json_object_get(json, "sections"), *section;
    self->sections.items =
        arena_alloc(decoding->arena, json_object_size(sections), sizeof(section_t));
    const char *name;
    json_object_foreach (sections, name, section)
        self->sections.items[self->sections.count++] = decode_section(decoding, name, section);
    return self;
}

const section_t *evidence_report_find(const evidence_report_t *self, const char *name)
{
    ITEMS_EACH (section, self->sections)
        if (string_is(section->name, name))
            return section;
    return NULL;
}
