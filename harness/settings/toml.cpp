#include "harness/settings/toml.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <sstream>

#include <toml++/toml.h>

/* toml++ recurses once for each part of a dotted key, with no limit of its own. */
constexpr long MAX_DOTS = 10000;
constexpr int MAX_DEPTH = 32;

/* NULL if it is nested too deeply. */
static json_t *to_json(const toml::node &node, int depth)
{
	if (depth > MAX_DEPTH)
		return nullptr;
	bool failed = false;
	json_t *out;
	if (const toml::table *table = node.as_table()) {
		out = json_object();
		for (const auto &[key, member] : *table)
			failed |= json_object_setn_new(out, key.data(), key.length(),
			                               to_json(member, depth + 1)) < 0;
	} else if (const toml::array *array = node.as_array()) {
		out = json_array();
		for (const toml::node &item : *array)
			failed |= json_array_append_new(out, to_json(item, depth + 1)) < 0;
	} else if (const auto *text = node.as_string()) {
		out = json_stringn(text->get().data(), text->get().size());
	} else if (const auto *number = node.as_integer()) {
		out = json_integer(number->get());
	} else if (const auto *flag = node.as_boolean()) {
		out = json_boolean(flag->get());
	} else {
		out = json_null();
	}
	if (failed)
		json_decref(out);
	return failed ? nullptr : out;
}

static int refuse(toml_problem *problem, const char *text, toml::source_position place = {})
{
	problem->line = place.line;
	problem->column = place.column;
	snprintf(problem->text, sizeof problem->text, "%s", text);
	return -EINVAL;
}

int toml_read(const char *text, size_t len, json_t **out, toml_problem *problem)
{
	if (std::count(text, text + len, '.') > MAX_DOTS)
		return refuse(problem, "it has more than 10,000 full stops");
	try {
		*out = to_json(toml::parse(std::string_view(text, len)), 0);
	} catch (const toml::parse_error &error) {
		return refuse(problem, error.what(), error.source().begin);
	} catch (const std::exception &error) {
		return refuse(problem, error.what());
	}
	return *out ? 0 : refuse(problem, "it is nested more than 32 deep");
}

static void append(toml::array &array, json_t *value);

static toml::table to_table(json_t *object)
{
	toml::table table;
	const char *key;
	json_t *value;
	json_object_foreach (object, key, value) {
		toml::array one;
		append(one, value);
		table.insert(key, std::move(one[0]));
	}
	return table;
}

static void append(toml::array &array, json_t *value)
{
	if (json_is_object(value)) {
		array.push_back(to_table(value));
	} else if (json_is_array(value)) {
		toml::array items;
		for (size_t i = 0; i < json_array_size(value); i++)
			append(items, json_array_get(value, i));
		array.push_back(std::move(items));
	} else if (json_is_string(value)) {
		array.push_back(json_string_value(value));
	} else if (json_is_integer(value)) {
		array.push_back(json_integer_value(value));
	} else {
		array.push_back(json_is_true(value));
	}
}

char *toml_write(json_t *object)
{
	try {
		std::ostringstream text;
		toml::table table = to_table(object);
		text << toml::toml_formatter(table, toml::format_flags::allow_unicode_strings);
		return strdup(text.str().c_str());
	} catch (const std::exception &) {
		return nullptr;
	}
}
