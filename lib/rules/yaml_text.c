#include "rules/yaml_text.h"

static int not_yaml(const yaml_parser_t *parser, bytes_t text, fault_t *fault)
{
    size_t line = parser->problem_mark.line + 1;
    if (parser->error == YAML_READER_ERROR) {
        line = 1;
        for (size_t i = 0; i < MIN(parser->problem_offset, text.size); i++)
            line += text.data[i] == '\n';
    }
    const char *problem = parser->problem ? parser->problem : "out of memory";
    return fault_set(fault, -EINVAL, "line %zu: this is not YAML: %s%s", line, problem,
                     parser->error == YAML_READER_ERROR ? "; save it as UTF-8"
                     : parser->buffer.pointer && *parser->buffer.pointer == '\t'
                         ? "; indent with spaces, not tabs"
                         : "");
}

static void open_parser(yaml_parser_t *parser, bytes_t text)
{
    if (!yaml_parser_initialize(parser))
        abort();
    yaml_parser_set_input_string(parser, (const unsigned char *)(text.data ? text.data : ""),
                                 text.size);
}

/* Refuses deep nesting and a second document. It streams the parser's events, so it can stop before
 * libyaml has spent time on them. */
static int check_shape(bytes_t text, fault_t *fault)
{
    CLEANUP(yaml_parser_delete) yaml_parser_t parser;
    open_parser(&parser, text);
    for (int depth = 0, documents = 0;;) {
        CLEANUP(yaml_event_delete) yaml_event_t event;
        if (!yaml_parser_parse(&parser, &event))
            return not_yaml(&parser, text, fault);
        if (event.type == YAML_STREAM_END_EVENT)
            return 0;
        bool opens =
            event.type == YAML_SEQUENCE_START_EVENT || event.type == YAML_MAPPING_START_EVENT;
        documents += event.type == YAML_DOCUMENT_START_EVENT;
        depth +=
            opens - (event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT);
        if (depth > YAML_DEPTH_MAX || (opens && documents > 1))
            return fault_set(fault, -EINVAL, "line %zu: %s", event.start_mark.line + 1,
                             documents > 1 ? "a second document begins; remove the --- before it"
                                           : "this is nested too deeply");
    }
}

int yaml_text_load(bytes_t text, yaml_document_t *ret_document, fault_t *fault)
{
    if (check_shape(text, fault) < 0)
        return fault_code(fault);
    CLEANUP(yaml_parser_delete) yaml_parser_t parser;
    open_parser(&parser, text);
    return yaml_parser_load(&parser, ret_document) ? 0 : not_yaml(&parser, text, fault);
}

const char *yaml_text_of(const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE)
        return NULL;
    const char *text = (const char *)node->data.scalar.value;
    return text_is_clean((bytes_t){text, node->data.scalar.length}) ? text : NULL;
}

bool yaml_text_is_null(const yaml_node_t *node)
{
    const char *text = yaml_text_of(node);
    return text && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           (!text[0] || string_is(text, "~") || strcasecmp(text, "null") == 0);
}
