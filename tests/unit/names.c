/* Tests the shortening of names, and that a short name finds its function again. */
#include "plugin/text/short_name.h"
#include "tests/fixture/random.h"
#include "tests/unit/unit.h"

#include <support/name_match.h>
#include <support/util.h>

#define STRING "std::basic_string<char, std::char_traits<char>, std::allocator<char> >"
#define HASHER "<core::hash::sip::Hasher<S> as core::fmt::Write>::write"

static void expect_short(const char *name, size_t width, const char *expected)
{
	AUTO_FREE struct text text = { 0 };

	text_add_short_name(&text, name, width);
	EXPECT_TEXT(text_string(&text), expected);
}

static void expect_found(const char *name, size_t width, const char *expected)
{
	expect_short(name, width, expected);
	EXPECT_EQ(name_matches(expected, name), true);
}

/* `pairs` has each name followed by its short form, and ends in NULL. */
static void expect_column(bool of_files, size_t width, const char *const *pairs)
{
	struct short_names names = { .of_files = of_files };

	for (size_t i = 0; pairs[i]; i += 2)
		short_names_add(&names, pairs[i]);
	short_names_fit(&names, width);
	for (size_t i = 0; pairs[i]; i += 2) {
		AUTO_FREE struct text text = { 0 };

		short_names_print(&names, pairs[i], width, &text);
		EXPECT_TEXT(text_string(&text), pairs[i + 1]);
	}
	short_names_free(&names);
}

#define COLUMN(of_files, width, ...)                                                               \
	expect_column(of_files, width, (const char *const[]){ __VA_ARGS__, NULL })

TEST(names, arguments_go_first_and_then_outer_scopes)
{
	const char *name = "app::net::Cache<" STRING ", int>::find";

	expect_found(name, 200, name);
	expect_found(
		name, 90,
		"app::net::Cache<basic_string<char, char_traits<char>, allocator<char> >, int>::find");
	expect_found(name, 50, "app::net::Cache<basic_string<>, int>::find");
	expect_found(name, 30, "app::net::Cache<>::find");
	expect_found(name, 20, "net::Cache<>::find");
	expect_found(name, 15, "Cache<>::find");
	expect_found(name, 10, "find");
	expect_short("__memcpy_avx_unaligned_erms", 18, "__mem...igned_erms");
}

TEST(names, rust_keeps_the_type_and_the_trait)
{
	expect_found(HASHER, 36, "<Hasher<> as Write>::write");
	expect_found(HASHER, 20, "<Hasher<>>::write");
	expect_found("<core::fmt::Formatter>::pad_integral", 30, "<Formatter>::pad_integral");
	expect_found("hashbrown::entry::<impl hashbrown::map::HashMap<K,V>>::entry", 26,
		     "<impl HashMap<>>::entry");
	expect_found("core::ptr::drop_in_place::<alloc::string::String>", 20, "drop_in_place::<>");
	expect_found("std::rt::lang_start::{{closure}}", 24, "lang_start::{{closure}}");
}

TEST(names, operators_lambdas_and_offsets_stay)
{
	expect_found("std::operator<< <std::char_traits<char> >", 20, "std::operator<< <>");
	expect_found("std::operator>><char, std::char_traits<char> >", 20, "std::operator>><>");
	expect_found("std::operator==<char, std::char_traits<char> >", 14, "operator==<>");
	expect_found("std::operator<=><char, std::char_traits<char> >", 14, "operator<=><>");
	expect_found("std::less<std::pair<int, int> >::operator()", 20, "less<>::operator()");
	expect_found("a::Pointer<a::LongName>::operator->", 22, "Pointer<>::operator->");
	expect_found("app::run(int, char**)::{lambda(int)#1}::operator()", 32,
		     "run()::{lambda()#1}::operator()");
	expect_found("(anonymous namespace)::Parser::next", 20, "Parser::next");
	expect_found("std::Handler<int (app::Req const&), int (*)(app::Req const&)>::invoke", 40,
		     "std::Handler<>::invoke");
	expect_found("std::to_string[abi:cxx11]", 20, "std::to_string");
	expect_short("github.com/user/server.(*Conn).read", 22, "server.(*Conn).read");
	expect_short("    " STRING "::append+0x1f", 32, "    basic_string<>::append+0x1f");
	expect_short(STRING "::append+0x1f (62%)", 20, "append+0x1f (62%)");
}

TEST(names, a_column_keeps_what_tells_names_apart)
{
	COLUMN(false, 32, "std::vector<int, std::allocator<int> >::insert+0x10",
	       "std::vector<int..>::insert+0x10",
	       "std::vector<long, std::allocator<long> >::insert", "std::vector<long..>::insert",
	       "std::vector<int, std::allocator<int> >::erase", "std::vector<>::erase");
	COLUMN(false, 28, "Map<" STRING ", a::X, true>::get", "Map<..X..true>::get",
	       "Map<" STRING ", a::X, false>::get", "Map<..X..false>::get",
	       "Map<" STRING ", b::Y, true>::get", "Map<..Y..>::get");
	COLUMN(false, 22, "std::vector<int, A<int> >::push_back", "vector<int..>::push...",
	       "std::vector<long, A<long> >::push_back", "vector<long..>::pus...");
	COLUMN(false, 28, "app::Cache<" STRING ", int>::get", "Cache<basic_string..>::get",
	       "app::Cache<int, " STRING " >::get", "app::Cache<int..>::get");
	COLUMN(false, 20, "client::detail::Socket::close", "client..close",
	       "server::detail::Socket::close", "server..close");
	COLUMN(false, 16, "handle_request_of_kind_alpha_without_a_lock", "...nd_alpha_w...",
	       "handle_request_of_kind_omega_without_a_lock", "...nd_omega_w...");
}

TEST(names, a_clone_loses_its_suffix_before_its_name)
{
	expect_found("std::__unguarded_linear_insert<int*>.isra.0", 27,
		     "__unguarded_linear_insert<>");
	expect_found("parse_arguments.constprop.0.isra.0", 18, "parse_arguments");
	expect_short("parse_arguments.isra.0.cold", 20, "parse_arguments.cold");
	COLUMN(false, 24, "app::parse_all.constprop.0", "parse_all.constprop.0",
	       "app::parse_all.constprop.1", "parse_all.constprop.1");
}

TEST(names, scopes_that_tell_names_apart_leave_room_for_the_function)
{
	COLUMN(false, 27, "abi::__vmi_class_type_info::__do_dyncast", "__vmi_class_t..__do_dyncast",
	       "abi::__si_class_type_info::__do_dyncast", "__si_class_ty..__do_dyncast");
	COLUMN(false, 30, ("std::vector<" STRING " >::emplace_back"),
	       "vector<basic_..>::emplace_back",
	       "std::vector<int, std::allocator<int> >::emplace_back",
	       "vector<int..>::emplace_back");
}

TEST(names, an_uncut_name_may_stay_too_wide)
{
	AUTO_FREE struct text text = { 0 };

	text_add_uncut_name(&text, "std::vector<" STRING " >::emplace_back", 0);
	EXPECT_TEXT(text_string(&text), "emplace_back");
}

TEST(names, a_file_has_the_folders_that_it_needs)
{
	COLUMN(true, 36, "/rustc/core/src/fmt/mod.rs:12", "fmt/mod.rs:12",
	       "/a/serde-1.0/src/lib.rs:3", "serde-1.0/src/lib.rs:3", "/p/client/util.c:7",
	       "client/util.c:7", "/p/server/util.c:9", "server/util.c:9", "/p/server/main.c:1",
	       "main.c:1");
}

TEST(names, a_short_form_names_only_its_function)
{
	EXPECT_EQ(name_matches("vector::insert", "std::vector<int>::insert.isra.0"), true);
	EXPECT_EQ(name_matches("vector<..int..>::insert", "std::vector<int, A<int> >::insert"),
		  true);
	EXPECT_EQ(name_matches("Hasher::write", HASHER), true);
	EXPECT_EQ(name_matches("vector<long..>::insert", "std::vector<int, A<int> >::insert"),
		  false);
	EXPECT_EQ(name_matches("Cache<basic_string..>::get", "Cache<" STRING ", int>::get"), true);
	EXPECT_EQ(name_matches("Cache<int..>::get", "Cache<" STRING ", int>::get"), false);
	EXPECT_EQ(name_matches("Cache<..int>::get", "Cache<char, Point>::get"), false);
	EXPECT_EQ(name_matches("f(basic_string<> const&)", "app::f(" STRING " const&)"), true);
	EXPECT_EQ(name_matches("vector", "std::vector<int>::insert"), false);
	EXPECT_EQ(name_matches("vector", "sort<std::vector<int> >"), false);
	EXPECT_EQ(name_matches("Hasher", HASHER), false);
	EXPECT_EQ(name_matches("operator<", "A::operator<<"), false);
	EXPECT_EQ(name_matches("free", "_int_free"), false);
	EXPECT_EQ(name_matches("free", "free@plt"), false);
}

TEST(names, any_text_fits_its_width)
{
	static const char *const pieces[] = {
		"<", ">", "(",        ")",     "::", ",", " as ", "é",
		"/", "{", "operator", "[abi:", "]",  "x", "->",   ".."
	};
	struct random random = { 1 };

	for (int round = 0; round < 2000; round++) {
		struct text whole[4] = { 0 };
		struct short_names names = { .of_files = round % 8 == 0 };
		const size_t width = 7 + random_next(&random) % 20;

		for (size_t i = 0; i < ARRAY_SIZE(whole); i++) {
			text_add(&whole[i], "a");
			for (uint64_t n = random_next(&random) % 40; n; n--)
				text_add(&whole[i],
					 pieces[random_next(&random) % ARRAY_SIZE(pieces)]);
			short_names_add(&names, text_string(&whole[i]));
		}
		short_names_fit(&names, width);
		for (size_t i = 0; i < ARRAY_SIZE(whole); i++) {
			AUTO_FREE struct text shown = { 0 };

			short_names_print(&names, text_string(&whole[i]), width, &shown);
			REQUIRE(text_width(shown.bytes.items, shown.bytes.count) <= width);
			name_matches(text_string(&shown), text_string(&whole[i]));
			text_free(&whole[i]);
		}
		short_names_free(&names);
	}
}
