//! Compile errors, and where their carets land. `TRYBUILD=overwrite` renews the expected output.

#[test]
fn mistakes_point_at_their_tokens() {
    trybuild::TestCases::new().compile_fail("ui/*.rs");
}
