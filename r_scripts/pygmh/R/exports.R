# Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.

pygmh_LabelledTable <- function(x, y = NULL, z = NULL, ..., data = NULL,
    ordered = FALSE, event = NULL, treatment = NULL, control = NULL) {
  run("LabelledTable", labelling)
}

pygmh_stratified_table <- function(data, row, column, strata = NULL, ..., weight = NULL,
    fractional_counts = FALSE, treatment = NULL, control = NULL, event = NULL,
    blank_is_no = FALSE, row_order = NULL, column_order = NULL, where = NULL, id = NULL,
    sampling_weight = NULL, design = NULL) {
  run("stratified_table", counting)
}

pygmh_stratified_tables <- function(data, row, column, strata = NULL, ..., by,
    weight = NULL, fractional_counts = FALSE, treatment = NULL, control = NULL,
    event = NULL, blank_is_no = FALSE, row_order = NULL, column_order = NULL,
    where = NULL, id = NULL, sampling_weight = NULL, design = NULL) {
  run("stratified_tables", counting)
}

pygmh_SamplingDesign <- function(data = NULL, ..., weight = NULL, replicates = NULL,
    replicate_method = NULL, fay = NULL, zone = NULL, half = NULL, psu = NULL,
    design_strata = NULL) {
  run("SamplingDesign", designing)
}

pygmh_gmh_test <- function(x, y = NULL, z = NULL, hypothesis = "general", ...,
    row_scores = NULL, column_scores = NULL, stratum_scores = NULL,
    row_contrasts = NULL, column_contrasts = NULL, alternative = "two.sided",
    data = NULL, ordered = FALSE, event = NULL, treatment = NULL, control = NULL) {
  run("gmh_test", testing())
}

pygmh_monte_carlo_test <- function(x, y = NULL, z = NULL, hypothesis = "general", ...,
    resamples = 9999, seed = 0, keep_draws = FALSE, row_scores = NULL,
    column_scores = NULL, row_contrasts = NULL, column_contrasts = NULL, data = NULL,
    ordered = FALSE, event = NULL, treatment = NULL, control = NULL) {
  run("monte_carlo_test", testing())
}

pygmh_mh_test <- function(x, y = NULL, z = NULL, alternative = "two.sided",
    correct = TRUE, exact = FALSE, conf.level = 0.95, ..., correction = TRUE,
    event = NULL, treatment = NULL, control = NULL, data = NULL, ordered = FALSE) {
  run("mh_test", testing_mh)
}

pygmh_breslow_day_test <- function(x, y = NULL, z = NULL, ..., tarone = FALSE,
    data = NULL, ordered = FALSE, event = NULL, treatment = NULL, control = NULL) {
  run("breslow_day_test", testing())
}

pygmh_zelen_test <- function(x, y = NULL, z = NULL, ..., data = NULL, ordered = FALSE,
    event = NULL, treatment = NULL, control = NULL) {
  run("zelen_test", testing("probability"))
}

pygmh_mantel_fleiss <- function(x, y = NULL, z = NULL, ..., data = NULL,
    ordered = FALSE, event = NULL, treatment = NULL, control = NULL) {
  run("mantel_fleiss", of_table)
}

pygmh_common_odds_ratio <- function(x, y = NULL, z = NULL, ..., method = "mh",
    zero_correction = 0, event = NULL, treatment = NULL, control = NULL, data = NULL,
    ordered = FALSE, alternative = "two.sided", conf.level = 0.95) {
  run("common_odds_ratio", estimating(0, Inf))
}

pygmh_common_risk_ratio <- function(x, y = NULL, z = NULL, ..., method = "mh",
    zero_correction = 0, event = NULL, treatment = NULL, control = NULL, data = NULL,
    ordered = FALSE, alternative = "two.sided", conf.level = 0.95, interval = "wald") {
  run("common_risk_ratio", estimating(0, Inf))
}

pygmh_common_risk_difference <- function(x, y = NULL, z = NULL, ..., method = "mh",
    event = NULL, treatment = NULL, control = NULL, data = NULL, ordered = FALSE,
    alternative = "two.sided", conf.level = 0.95, interval = NULL, margin = NULL) {
  run("common_risk_difference", estimating(-1, 1))
}

pygmh_cumulative_odds_ratio <- function(x, y = NULL, z = NULL, ...,
    column_scores = NULL, treatment = NULL, control = NULL, data = NULL,
    ordered = FALSE, event = NULL, alternative = "two.sided", conf.level = 0.95) {
  run("cumulative_odds_ratio", estimating(0, Inf))
}

pygmh_mann_whitney_probability <- function(x, y = NULL, z = NULL, ...,
    column_scores = NULL, treatment = NULL, control = NULL, data = NULL,
    ordered = FALSE, event = NULL, alternative = "two.sided", conf.level = 0.95) {
  run("mann_whitney_probability", estimating(0, 1))
}

pygmh_summarize_table <- function(x, y = NULL, z = NULL, ..., event = NULL,
    treatment = NULL, control = NULL, row_scores = NULL, column_scores = NULL,
    conventions = NULL, confidence_level = 0.95, intervals = NULL,
    rate_interval = "clopper_pearson", margin = NULL, alternative = "two.sided",
    exact = FALSE, zelen = FALSE, resamples = NULL, seed = 0, zero_correction = NULL,
    data = NULL, ordered = FALSE, conf.level = NULL) {
  run("summarize_table", summarizing)
}

pygmh_plot_forest <- function(estimate, ..., file = NULL) {
  run("plot_forest", drawing_forest)
}

pygmh_explain <- function(x, y = NULL, z = NULL, hypothesis = "general", ...,
    row_scores = NULL, column_scores = NULL, stratum_scores = NULL,
    row_contrasts = NULL, column_contrasts = NULL, max_strata = 4, max_size = 16,
    fractions = FALSE, data = NULL, ordered = FALSE, event = NULL, treatment = NULL,
    control = NULL) {
  run("explain", explaining)
}

pygmh_compare_results <- function(run, theirs, ..., map = NULL, where = NULL,
    ours = NULL, sheet = NULL, out = NULL) {
  run("compare_results", comparing)
}

pygmh_arthritis <- function(...) {
  run("arthritis", plainly, "pygmh.datasets")
}

pygmh_berkeley_admissions <- function(...) {
  run("berkeley_admissions", plainly, "pygmh.datasets")
}

pygmh_four_point_item <- function(...) {
  run("four_point_item", plainly, "pygmh.datasets")
}

pygmh_job_satisfaction <- function(...) {
  run("job_satisfaction", plainly, "pygmh.datasets")
}

pygmh_inspect_items <- function(responses, ..., key = NULL, scoring = NULL,
    match = NULL, missing_codes = NULL, omitted = NULL, not_reached = NULL,
    max_score = NULL, min_score = NULL, recode = NULL, reverse = NULL, as_is = NULL,
    missing = "prorate", purification = "median", purify_on = "significance",
    preset = NULL, field_test = NULL, field_test_matching = "with_item", anchor = NULL,
    match_levels = NULL, match_codes = NULL, thick = NULL, alpha = 0.05,
    min_group_size = 50, min_focal_size = NULL, min_total_size = 0,
    delta_thresholds = c(1, 1.5), effect_size_thresholds = c(0.17, 0.25),
    class_rule = NULL, polytomous_class_rule = NULL, review = "B", wording = "test") {
  run("inspect_items", inspecting)
}

pygmh_Inspection <- function(inspection, ...) {
  run("Inspection", opening_inspection)
}

pygmh_detect_dif <- function(responses, group, reference, ..., focal = NULL, key = NULL,
    scoring = NULL, match = NULL, by = NULL, design = NULL, missing_codes = NULL,
    omitted = NULL, not_reached = NULL, max_score = NULL, min_score = NULL,
    recode = NULL, reverse = NULL, as_is = NULL, missing = "prorate",
    purification = "median", purify_on = "significance", preset = NULL,
    field_test = NULL, field_test_matching = "with_item", anchor = NULL,
    match_levels = NULL, match_codes = NULL, thick = NULL, alpha = 0.05,
    min_group_size = 50, min_focal_size = NULL, min_total_size = 0,
    delta_thresholds = c(1, 1.5), effect_size_thresholds = c(0.17, 0.25),
    class_rule = NULL, polytomous_class_rule = NULL, review = "B", wording = "test") {
  run("detect_dif", detecting)
}

pygmh_long_responses <- function(data, person, item, score, ...) {
  run("long_responses", lengthening)
}

pygmh_DifResult <- function(results, ...) {
  run("DifResult", opening_results)
}

pygmh_plot_item <- function(results, item, focal = NULL, ..., file = NULL) {
  run("plot_item", of_results(drawing))
}

pygmh_plot_effects <- function(results, focal = NULL, ..., file = NULL) {
  run("plot_effects", of_results(drawing))
}

pygmh_plot_score_distributions <- function(results, focal = NULL, ..., file = NULL) {
  run("plot_score_distributions", of_results(drawing))
}

pygmh_write_run <- function(results, out, ..., data = NULL, title = NULL) {
  run("write_run", of_results(writing))
}

pygmh_verify_run <- function(folder, ..., data = NULL, keys = NULL, r = FALSE) {
  run("verify_run", verifying)
}

pygmh_run_plan <- function(plan, out = NULL, ..., on_step = NULL) {
  run("run_plan", planning)
}

pygmh_review_sheet <- function(run, out = NULL, ...) {
  run("review_sheet", plainly)
}

pygmh_file_decisions <- function(run, decisions, out, ...) {
  run("file_decisions", telling)
}

pygmh_Item <- function(..., model, b, a = 1, c = 0, scale = 1) {
  run("Item", checking, "pygmh.simulation")
}

pygmh_Shape <- function(..., a = 0, b = 1, c = 0, d = 0, skewness = NULL,
    kurtosis = NULL) {
  run("Shape", checking, "pygmh.simulation")
}

pygmh_ItemBank <- function(items, model = "rasch", seed = 0, ...) {
  run("ItemBank", banking, "pygmh.simulation")
}

pygmh_simulate_test <- function(items, n_reference, n_focal, ..., dif_items = NULL,
    pattern = "uniform", shift = 0.5, dif_sd = 0, focal_mean = 0, shape = NULL,
    seed = 0) {
  run("simulate_test", simulating, "pygmh.simulation")
}

pygmh_Design <- function(..., version = 2, title = "Simulation study",
    replications = 1000, seed = 0, alpha = 0.05, test = NULL, dif_items = NULL,
    anchor = NULL, shapes = NULL, conditions = NULL, analysis = NULL, layout = NULL,
    published = NULL) {
  run("Design", checking, "pygmh.simulation")
}

pygmh_read_design <- function(study, ..., version = NULL, title = NULL,
    replications = NULL, seed = NULL, alpha = NULL, test = NULL, dif_items = NULL,
    anchor = NULL, shapes = NULL, conditions = NULL, analysis = NULL, layout = NULL,
    published = NULL) {
  run("read_design", reading_design)
}

pygmh_run_study <- function(design, ..., workers = NULL, scheduler = NULL,
    batch_size = NULL, on_batch = NULL) {
  run("run_study", plainly)
}

pygmh_power_analysis <- function(test, ..., n_reference, shift, n_focal = NULL,
    power = NULL, criterion = NULL, item = NULL, pattern = "uniform", focal_mean = 0,
    purification = "median", alpha = 0.05, replications = 1000, seed = 0,
    workers = NULL, on_size = NULL) {
  run("power_analysis", powering)
}
