"""The variables that pass from the machine that starts a build into its builder."""

FORWARDED = (
    "PLAN_TORCH_USERNAME",
    "PLAN_TORCH_PASSWORD",
    "PLAN_DEADLINE",
    "PLAN_COMPILE_CACHE_SIZE",
    "PLAN_SYSTEM_PACKAGES",
    "SOURCE_DATE_EPOCH",
    "MAX_JOBS",
    "PIP_INDEX_URL",
    "PIP_EXTRA_INDEX_URL",
    "PIP_TRUSTED_HOST",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "https_proxy",
    "http_proxy",
    "no_proxy",
)
IMAGE_DIGEST = "PLAN_IMAGE_DIGEST"
SOURCE_REVISION = "PLAN_SOURCE_REVISION"
PART = "PLAN_PART"
SEALED = "PLAN_SEALED"
