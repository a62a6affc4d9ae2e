testthat::test_check("pygmh")
