/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* Plain structures to JSON and back, by a table of their members that ends with a zeroed entry. */

#include <json.h>

#include "util/text.h"

DEFINE_AUTO(struct json_object *, json_object_put)

enum field_kind {
	FIELD_TEXT,
	FIELD_BOOL,
	FIELD_NUMBER,
	FIELD_ENUM,
	FIELD_STRUCT,
	FIELD_ARRAY,
};

/**
 * struct field - describes one member of a structure
 * @name: Its JSON key, which is its name in C. Renaming the member thus changes the format.
 * @kind: Its type. A number is an int or a uint64_t, by its size.
 * @offset: Its offset in the structure.
 * @size: The size of the member or, for an array, of one element.
 * @names: For an enum, the names of its values, ending with NULL.
 * @members: For a structure or an array, the fields of the structure or of one element.
 * @count_offset: For an array, the offset of the size_t that counts its elements.
 * @capacity: For an array, how many elements it has room for.
 */
struct field {
	const char *name;
	enum field_kind kind;
	size_t offset;
	size_t size;
	const char *const *names;
	const struct field *members;
	size_t count_offset;
	size_t capacity;
};

#define MEMBER_SIZE(type, member) sizeof(((struct type *)0)->member)
#define ELEMENT_SIZE(type, member) sizeof(*((struct type *)NULL)->member)
#define FIELD(type, member, ...)                   \
	{ .name = #member,                         \
	  .offset = offsetof(struct type, member), \
	  .size = MEMBER_SIZE(type, member),       \
	  __VA_ARGS__ }

#define TEXT_FIELD(type, member) FIELD(type, member, .kind = FIELD_TEXT)
#define BOOL_FIELD(type, member) FIELD(type, member, .kind = FIELD_BOOL)
#define NUMBER_FIELD(type, member) FIELD(type, member, .kind = FIELD_NUMBER)
#define ENUM_FIELD(type, member, table) FIELD(type, member, .kind = FIELD_ENUM, .names = (table))
#define STRUCT_FIELD(type, member, table) \
	FIELD(type, member, .kind = FIELD_STRUCT, .members = (table))
#define ARRAY_FIELD(type, member, count, table)         \
	{ .name = #member,                              \
	  .kind = FIELD_ARRAY,                          \
	  .offset = offsetof(struct type, member),      \
	  .size = ELEMENT_SIZE(type, member),           \
	  .members = (table),                           \
	  .count_offset = offsetof(struct type, count), \
	  .capacity = MEMBER_SIZE(type, member) / ELEMENT_SIZE(type, member) }

void fields_to_json(const struct field *fields, const void *structure, struct json_object *object);

/* Members that @object lacks stay as they are. Returns false if a value does not fit. */
bool fields_from_json(const struct field *fields, void *structure, struct json_object *object);

void fields_each_text(const struct field *fields, void *structure,
		      void (*visit)(char *text, size_t size, void *context), void *context);

/* Returns a new object whose key "schema" holds the version of its format. */
struct json_object *json_document(int schema);
int json_schema(struct json_object *document);
void json_add_text(struct json_object *object, const char *key, const char *text);
/* Returns a new, empty array or object in @parent. */
struct json_object *json_add_array(struct json_object *parent, const char *key);
struct json_object *json_add_element(struct json_object *parent);

/* Prints @document, and frees it. */
void json_print(FILE *stream, struct json_object *document, bool on_one_line);
