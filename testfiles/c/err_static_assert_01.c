/* No header: a rule in testtool.toml says that err_* must be rejected. */
_Static_assert(sizeof(char) == 2, "a char is one byte");
