"""The interval and the backoff of a site, with a fake clock."""

import math
from contextvars import copy_context

import pytest
from lsearch.pipeline.errors import ErrorCode, LsearchError, SiteHeldError
from lsearch.pipeline.models.jobs import Job, JobState
from lsearch.pipeline.store.site_backoffs import SiteBackoffRepository
from lsearch.workers.scheduling.site_limiter import SiteLimiter
from lsearch.workers.scheduling.site_permit import SiteLimits, SitePermit

KEY = "site a.test"


def build_http_error(status=429, **details):
    return LsearchError(ErrorCode.HTTP_ERROR, "Busy.", status=status, **details)


def create_permit(limiter, interval=0, key=KEY):
    job = Job(1, key, JobState.QUEUED, None, None, None, 1, 0)
    return SitePermit(SiteLimits(limiter, lambda _: interval), job, "batch")


def run_handler(permit, error=None, *, sends_request=True):
    """Return the exception that leaves the permit, or None."""

    def run_in_context():
        with permit.track_handler():
            if sends_request:
                permit.record_request()
            if error:
                raise error

    try:
        copy_context().run(run_in_context)
    except LsearchError as raised:
        return raised
    finally:
        permit.release()


def get_delay(limiter, key=KEY):
    return limiter.get_delay(key, "interactive", math.inf)


def test_interval_counts_from_request_not_from_dispatch(site_limiter, clock):
    run_handler(create_permit(site_limiter, 2))
    clock.now += 2
    permit = create_permit(site_limiter, 2)
    clock.now += 30
    assert get_delay(site_limiter) == math.inf
    permit.record_request()
    assert get_delay(site_limiter) == pytest.approx(2.1)
    permit.record_response()
    assert (get_delay(site_limiter), get_delay(site_limiter, "site b.test")) == (2, 0)
    assert site_limiter.get_delay(KEY, "batch", math.inf) > 2
    site_limiter.shorten_intervals(0)
    assert get_delay(site_limiter) == 0


def test_cache_hit_uses_no_interval(site_limiter):
    run_handler(create_permit(site_limiter, 2), sends_request=False)
    assert get_delay(site_limiter) == 0


@pytest.mark.parametrize("status", [429, 503])
def test_backoff_grows_and_then_suspends_site(site_limiter, clock, status):
    delays = []
    while not isinstance(run_handler(create_permit(site_limiter), build_http_error(status)), SiteHeldError):
        delays.append(get_delay(site_limiter))
        clock.now += delays[-1]
    assert delays == [1, 2, 4, 8, 16, 32]
    assert isinstance(run_handler(create_permit(site_limiter)), SiteHeldError)
    site_limiter.end_implicit_suspensions()
    assert run_handler(create_permit(site_limiter)) is None


def test_overlapping_failures_count_once_and_success_resets_backoff(site_limiter, clock):
    for _ in range(2):
        for permit in [create_permit(site_limiter), create_permit(site_limiter)]:
            run_handler(permit, build_http_error())
        assert get_delay(site_limiter) == 1
        clock.now += 1
        probe = create_permit(site_limiter)
        probe.record_request()
        assert get_delay(site_limiter) == math.inf
        run_handler(probe)


@pytest.mark.parametrize("status", [404, 500])
def test_other_status_causes_no_backoff(site_limiter, status):
    run_handler(create_permit(site_limiter), build_http_error(status))
    assert get_delay(site_limiter) == 0


def test_long_retry_after_outlives_worker(site_limiter, database, clock):
    waiting_permit = create_permit(site_limiter)
    error = run_handler(create_permit(site_limiter), build_http_error(retry_after=3600))
    assert error.details["until"] == "2027-01-15T09:00:00Z"
    assert isinstance(run_handler(waiting_permit), SiteHeldError)
    clock.now += 3599
    restarted = SiteLimiter(SiteBackoffRepository(database, clock), clock)
    restarted.end_implicit_suspensions()
    assert run_handler(create_permit(restarted)).details["until"] == error.details["until"]
    clock.now += 1
    assert run_handler(create_permit(restarted)) is None


def test_backoff_above_max_backoff_is_refused(site_limiter):
    run_handler(create_permit(site_limiter), build_http_error(retry_after=60))
    assert (site_limiter.find_refusal(KEY, math.inf), get_delay(site_limiter)) == (None, 60)
    assert site_limiter.find_refusal(KEY, 10).details["retry_after"] == 60
    assert site_limiter.get_delay(KEY, "interactive", 10) == 0


@pytest.mark.parametrize(("key", "expected_delay"), [("site doi.org", 0), ("site old.test", 1)])
def test_redirect_service_is_not_responsible_for_destination(site_limiter, key, expected_delay):
    run_handler(create_permit(site_limiter, key=key), build_http_error(redirects=["https://www.a.test/1"]))
    assert (get_delay(site_limiter), get_delay(site_limiter, key)) == (1, expected_delay)
