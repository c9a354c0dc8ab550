"""Tests of off-topic detection, site filters and rank fusion."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsearch.pipeline.engines.base import Hit
from lsearch.pipeline.engines.fusion import fuse_rankings
from lsearch.pipeline.engines.query import Query
from lsearch.pipeline.engines.relevance import is_off_topic, matches_site_filters

deterministic = settings(derandomize=True, deadline=None, database=None)


def build_hits(text, count=10):
    return [Hit(f"{text} {index}", f"https://a.test/{index}", text) for index in range(count)]


@pytest.mark.parametrize(
    ("query", "result_text"),
    [
        ("tide gauge calibration", "Chocolate cake recipe"),
        ("tide gauge calibration site:a.test -cake", "How to bake a cake with the kids"),
        ("tide gauge calibration", "Tide laundry detergent and stain removers"),
        ("best mechanical keyboard 2026", "Best Buy: shop for deals"),
        ("why are bananas yellow", "WHY: the meaning of why, from the dictionary"),
        ("javascript closures", "JavaScript is the language of the web"),
        ("wie funktioniert ein Pegel messen", "Der beste Kuchen mit Schokolade und Sahne"),
        ("калибровка датчика прилива", "Рецепт шоколадного торта"),
        ("潮位計の校正方法", "簡単チョコレートケーキのレシピ、人気料理特集"),
    ],
)
def test_unrelated_results_are_off_topic(query, result_text):
    assert is_off_topic(Query(query), build_hits(result_text))


@pytest.mark.parametrize(
    ("query", "result_text"),
    [
        ("tide gauge calibration", "Calibrating the gauges of a harbour"),
        ("tdie guage calibartion", "Tide gauge calibration"),
        ("creme brulee recette", "Recettes de crème brûlée"),
        ("nyt", "The New York Times"),
        ("weather nyc", "The weather in New York"),
        ("note book cover", "Notebook sleeves"),
        ("tides OR currents OR waves", "Tides of the world"),
        ('intitle:"tide gauge" filetype:pdf -"chocolate cake"', "The tide gauge manual"),
        ("калибровка датчика прилива", "Как откалибровать датчики приливов"),
        ("潮位計の校正方法", "潮位観測と校正について"),
        ("조위계 교정 방법", "조위계를 교정하는 법"),
        ("rust 所有权", "Rust ownership and the borrow checker"),
        ("潮位計の校正方法", "How to calibrate a tide gauge"),
        ("tide gauge calibration", "Wie ein Pegel geeicht wird und was das ist"),
        ("tide gauge calibration", "Калибровка мареографа"),
        ("cómo se ajusta un mareógrafo", "How to calibrate the tide gauge"),
    ],
)
def test_related_results_are_not_off_topic(query, result_text):
    assert not is_off_topic(Query(query), build_hits(result_text))


def test_off_topic_threshold_requires_several_matching_hits():
    query = Query("tide gauge calibration")
    assert is_off_topic(query, build_hits("Cake", 9) + build_hits("Gauge your oven", 1))
    assert not is_off_topic(query, build_hits("Cake", 7) + build_hits("Tide gauge", 3))


@deterministic
@given(st.text(), st.integers(0, 12))
def test_results_containing_query_are_never_off_topic(text, count):
    assert not is_off_topic(Query(text), build_hits(text, count))


def test_site_filters_apply_to_result_urls():
    query = Query("x", sites=("a.test", "b.test/docs"), exclude_sites=("old.a.test",))
    allowed_urls = ["https://www.a.test/", "https://b.test/docs/1", "https://www.google.com/goto?url=CAES"]
    excluded_urls = ["https://old.a.test/", "https://b.test/blog", "https://nota.test/"]
    assert [url for url in allowed_urls + excluded_urls if matches_site_filters(query, url)] == allowed_urls


def test_fusion_ranks_shared_hit_above_single_top_hit():
    hit_a, hit_b, hit_c = (Hit(name, f"https://{name}.test/", "") for name in "abc")
    hit_with_tracking_url = Hit("B", "https://b.test/?utm_source=bing", "About b.")
    assert fuse_rankings({"google": [hit_a, hit_b], "bing": [hit_c, hit_with_tracking_url]}) == [
        (Hit("b", hit_b.url, "About b."), ["google", "bing"]),
        (hit_a, ["google"]),
        (hit_c, ["bing"]),
    ]


@deterministic
@given(st.dictionaries(st.sampled_from("xyz"), st.lists(st.sampled_from(build_hits("Tides")))))
def test_fusion_deduplicates_hits_and_lists_source_engines(rankings):
    fused = fuse_rankings(rankings)
    assert sorted(hit.url for hit, _ in fused) == sorted(
        {ranked_hit.url for hits in rankings.values() for ranked_hit in hits}
    )
    for hit, engines in fused:
        assert engines == [name for name, hits in rankings.items() if hit in hits]
