FROM python:3.11-slim AS build
RUN pip install uv==0.14.0
ENV UV_COMPILE_BYTECODE=1
WORKDIR /app

# Dependencies first, so that a change to the source does not install them again.
# With any other value than off, the image also has the extra `guide`.
ARG GUIDE=off
COPY requirements/image.txt requirements/image.txt
COPY requirements/image-guide.txt requirements/image-guide.txt
RUN uv venv venv && pins=$([ "$GUIDE" = off ] && echo image || echo image-guide) \
    && uv pip install --python venv --no-deps --requirements requirements/$pins.txt

COPY pyproject.toml README.md LICENSE ./
COPY core core
COPY adapters adapters
COPY bots bots
RUN uv pip install --python venv --no-deps .

FROM python:3.11-slim
COPY --from=build /app/venv /app/venv
ENV PATH=/app/venv/bin:$PATH BACKTALK_DATA_DIR=/data XDG_CACHE_HOME=/models
RUN useradd --uid 10001 --no-create-home --home-dir /tmp backtalk && install -d -o backtalk -m 700 /data /models
# The base image has no bytecode for the standard library, and a read-only container cannot write it.
RUN python -c "import asyncio, http.client" && backtalk --help > /dev/null
USER 10001
ENTRYPOINT ["backtalk"]
CMD ["--help"]
