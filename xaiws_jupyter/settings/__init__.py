"""Every setting, declared once. Variable names, file keys and the docs' table derive from here."""

from . import kinds
from .sources import Layered, Setting, StoreSetting

ANSWER_OPTIONS = ("model", "effort", "system", "temperature", "max_tokens")


class Grok(Layered):
    """Settings of xaiws-jupyter."""

    model = Setting(kinds.word, "grok-4.7", "The model that answers.")
    effort = Setting[str | None](
        kinds.word, None, "Reasoning effort. Unset leaves it to the model."
    )
    system = Setting[str | None](kinds.text, None, "The system prompt.")
    temperature = Setting[float | None](kinds.temperature, None, "Sampling temperature, 0 to 2.")
    max_tokens = Setting[int | None](
        kinds.positive, None, "Limit on an answer's visible tokens. Values under 16 act as 16."
    )
    completion_model = Setting(
        kinds.word,
        "grok-4.20-0309-non-reasoning",
        "The model that completes code in the editor. One that thinks is too slow for this.",
    )
    mode = Setting(
        kinds.one_of("auto", "replay", "live"),
        "auto",
        "`auto` replays a matching recording or else asks, `replay` never connects, and `live` "
        "always asks. Under nbval the default is `replay`.",
        strict=True,
    )
    without_key = Setting(
        kinds.one_of("fail", "recorded"),
        "fail",
        "What a call does in `auto` mode when a value has changed and there is no key: `fail`, or "
        "give its `recorded` answer, marked as being for other values.",
    )
    notebook = Setting[str | None](
        kinds.text, None, "The notebook's path, for runners that do not tell the kernel."
    )
    journal_dir = Setting[str | None](
        kinds.folder,
        None,
        "The folder for journals and their index. `~` and `$USER` are filled in. Unset is `xaiws` "
        "in Jupyter's data folder.",
    )
    live_view = Setting(
        kinds.one_of("widget", "markdown", "none"),
        "widget",
        "How an answer streams: `widget`, `markdown` where widgets do not load, or `none`.",
    )
    max_cost_usd = Setting[float | None](
        kinds.amount,
        None,
        "Send no further request once this process and its workers have spent so many dollars.",
        strict=True,
    )
    max_tool_rounds = Setting(kinds.positive, 16, "Rounds of tool calls allowed in one turn.")
    max_steps = Setting(kinds.positive, 50, "Steps allowed in one run of a `%%grok --do` cell.")
    pool_size = Setting(
        kinds.pool,
        512,
        "The most rows that `ask_each` runs at once, up to 4096. It finds the rate limit itself.",
    )
    context_window = Setting[int | None](
        kinds.positive,
        None,
        "Tokens that the model takes, for compaction. Unset uses xAI's published figure.",
    )

    url = Setting[str | None](
        kinds.url,
        None,
        "The Responses endpoint: `ws(s)://` for a socket, `http(s)://` for HTTP streaming.",
        strict=True,
    )
    base_url = Setting[str | None](
        kinds.url,
        None,
        "An xAI base URL, such as a regional one. Other hosts need `url`.",
        strict=True,
    )
    token_url = Setting(
        kinds.url,
        "https://auth.x.ai/oauth2/token",
        "Where Pi's SuperGrok login is refreshed. Only xAI and loopback are accepted.",
        strict=True,
    )
    ca_bundle = Setting[str | None](
        kinds.text, None, "A PEM file of private certificate authorities to trust as well."
    )
    cache_retention = Setting(
        kinds.one_of("none", "short", "long"),
        "short",
        "`none` leaves out `prompt_cache_key` and `x-grok-conv-id`. xAI treats the others alike.",
    )
    store = StoreSetting(
        "Let xAI store responses for 30 days, so that a request sends only what is new. Only "
        "`xaiws.json`, or the variable as it was when the kernel started, can turn this on."
    )
    max_stored_context_tokens = Setting[int | None](
        kinds.positive,
        None,
        "Stop storing at this estimated conversation size, until compaction.",
        pi=True,
    )
    max_request_image_bytes = Setting(
        kinds.positive,
        8 * 2**20,
        "Encoded image bytes in one request. Older images become placeholders.",
        pi=True,
    )

    timeout_ms = Setting(kinds.positive, 300_000, "Silence from the server that fails a request.")
    ping_interval_ms = Setting(kinds.positive, 15_000, "Silence before a ping.", pi=True)
    liveness_timeout_ms = Setting[int | None](
        kinds.positive,
        None,
        "Further silence after the ping that fails a request. Unset follows `timeout_ms`.",
        pi=True,
    )
    idle_timeout_ms = Setting(
        kinds.positive, 300_000, "Time without a request before a socket closes.", pi=True
    )
    max_age_ms = Setting(
        kinds.positive,
        1_440_000,
        "Age at which a socket closes. It takes no new request after 75% of this.",
        pi=True,
    )
    max_retries = Setting(kinds.count, 3, "Retries after overload or a lost connection.")
    retry_base_delay_ms = Setting(
        kinds.count, 2_000, "Wait before the first retry. It doubles, up to a minute."
    )

    loop_novelty_threshold = Setting(
        kinds.ratio,
        0.85,
        "Share of recent 5-grams already seen at which a long output counts as a loop.",
        pi=True,
    )
    loop_recovery_limit = Setting(
        kinds.count,
        2,
        "Recoveries from loops within the budget window. With 0, loops are only stopped.",
        pi=True,
    )
    loop_recovery_cooldown_ms = Setting(
        kinds.positive, 600_000, "Least time between two recoveries.", pi=True
    )
    loop_recovery_budget_ms = Setting(
        kinds.count,
        1_800_000,
        "The rolling window in which recoveries count. With 0, they never stop counting.",
        pi=True,
    )
    debug = Setting(
        kinds.switch,
        False,
        "Write connection and recovery events to stderr, without content or credentials.",
        pi=True,
    )
