package trellis.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import java.io.ByteArrayOutputStream;
import java.util.Locale;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;
import trellis.server.http.Application.Route;
import trellis.text.InputException;

/** One request and its reply. Only {@link #work} runs off the server's thread for I/O. */
@SuppressWarnings("FutureReturnValueIgnored") // A failed write closes the channel.
final class Exchange {
  /** The log's status for a client that left, as nginx has it. */
  private static final int LEFT = 499;

  private final HttpServer.Shared shared;
  private final Connection connection;
  private final Channel channel;
  private final HttpRequest head;
  private final Request withoutBody;
  private final long start = System.nanoTime();

  private @Nullable Route route;
  private ByteArrayOutputStream body = new ByteArrayOutputStream();
  private @Nullable Future<?> worker;
  private boolean holdsPlace;
  private boolean holdsLargePlace;
  private boolean keepAlive;
  private boolean received;
  private boolean streaming;
  private boolean answered;
  private boolean written;

  Exchange(HttpServer.Shared shared, Connection connection, Channel channel, HttpRequest head) {
    this.shared = shared;
    this.connection = connection;
    this.channel = channel;
    this.head = head;
    withoutBody = new Request(head, new byte[0]);
    keepAlive = HttpUtil.isKeepAlive(head);
  }

  void begin(boolean admitted) {
    if (head.decoderResult().isFailure()) {
      return;
    }
    connection.after(shared.limits().transfer(), this::tooSlow);
    try {
      if (!admitted) {
        keepAlive = false;
        throw new HttpError(
            503, "the server has its limit of " + shared.limits().connections() + " connections");
      }
      Route found = shared.application().route(withoutBody);
      route = found;
      if (found.isWork()) {
        shared.admission().requireRunning();
      }
      reserve(found, HttpUtil.getContentLength(head, 0L));
      if (HttpUtil.is100ContinueExpected(head)) {
        channel.writeAndFlush(
            new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.CONTINUE));
      }
    } catch (HttpError refusal) {
      // A client that waits for leave to send its body never will.
      received = HttpUtil.is100ContinueExpected(head);
      keepAlive &= !received;
      fail(refusal);
    }
  }

  private void reserve(Route to, long bytes) {
    if (bytes > to.maxBytes()) {
      throw new HttpError(
          413,
          String.format(Locale.ROOT, "the request is over the limit of %,d bytes", to.maxBytes()));
    }
    if (bytes > Limits.SMALL_BYTES && !holdsLargePlace) {
      shared.admission().startLarge();
      holdsLargePlace = true;
    }
  }

  /** The rest of a refused body is read and dropped, since many clients read no reply before. */
  void receive(ByteBuf bytes, boolean last) {
    received |= last;
    if (answered || route == null) {
      finishIfDone();
      return;
    }
    try {
      reserve(route, (long) body.size() + bytes.readableBytes());
      body.writeBytes(ByteBufUtil.getBytes(bytes));
      if (last) {
        dispatch(route);
      }
    } catch (HttpError refusal) {
      fail(refusal);
    }
  }

  void malformed() {
    giveUp(new HttpError(400, "this is not well-formed HTTP, or its head is over 16 KiB"));
  }

  private void tooSlow() {
    giveUp(
        new HttpError(
            408,
            "the request did not arrive within " + shared.limits().transfer().toSeconds() + " s"));
  }

  private void giveUp(HttpError error) {
    received = true;
    keepAlive = false;
    fail(error);
    finishIfDone();
  }

  private void dispatch(Route to) {
    var request = new Request(head, body.toByteArray());
    body = new ByteArrayOutputStream(0);
    if (!to.isWork()) {
      work(to, request);
      return;
    }
    shared.admission().startRequest();
    holdsPlace = true;
    long seconds = shared.limits().work().toSeconds();
    connection.after(
        shared.limits().work(),
        () ->
            fail(
                new HttpError(503, "the request took longer than the limit of " + seconds + " s")));
    worker = shared.workers().submit(() -> work(to, request));
  }

  private void work(Route to, Request request) {
    try {
      switch (to.handler().apply(request)) {
        case Response.Whole whole -> onLoop(() -> send(whole));
        case Response.Events events -> {
          events.source().accept(data -> onLoop(() -> sendEvent(data)));
          onLoop(() -> end(200, LastHttpContent.EMPTY_LAST_CONTENT));
        }
      }
    } catch (HttpError refusal) {
      onLoop(() -> fail(refusal));
    } catch (InputException refusal) {
      onLoop(() -> fail(new HttpError(400, String.valueOf(refusal.getMessage()))));
    } catch (RuntimeException | Error failure) {
      onLoop(() -> crash(failure));
    }
  }

  /** Does nothing once the request has its answer, as after its time is up. */
  private void onLoop(Runnable action) {
    try {
      channel
          .eventLoop()
          .execute(
              () -> {
                if (!answered) {
                  action.run();
                }
              });
    } catch (RejectedExecutionException closed) {
      // The server has gone, and its connections with it.
    }
  }

  /** An exception's message may quote the user's text, so the log gets its class and place. */
  private void crash(Throwable failure) {
    StackTraceElement[] trace = failure.getStackTrace();
    shared
        .log()
        .accept(
            "Unexpected "
                + failure.getClass().getName()
                + (trace.length > 0 ? " at " + trace[0] : ""));
    fail(
        failure instanceof OutOfMemoryError
            ? new HttpError(503, "the server is out of memory")
            : new HttpError(500, "the server failed; its log says where"));
  }

  private void fail(HttpError error) {
    if (answered) {
      return;
    }
    Response.Whole reply = shared.application().error(withoutBody.path(), error);
    if (streaming) {
      sendEvent(new String(reply.body(), UTF_8));
      end(error.status(), LastHttpContent.EMPTY_LAST_CONTENT);
    } else {
      send(reply);
    }
  }

  private void send(Response.Whole whole) {
    var reply =
        new DefaultFullHttpResponse(
            HttpVersion.HTTP_1_1,
            HttpResponseStatus.valueOf(whole.status()),
            Unpooled.wrappedBuffer(whole.body()));
    whole.headers().forEach(reply.headers()::set);
    if (whole.status() == 429 || whole.status() == 503) {
      reply.headers().set("Retry-After", "1");
    }
    HttpUtil.setContentLength(reply, whole.body().length);
    describe(reply, whole.type());
    end(whole.status(), reply);
  }

  private void sendEvent(String data) {
    if (!streaming) {
      streaming = true;
      var reply = new DefaultHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.OK);
      // HTTP/1.0, which nginx speaks to a server by default, has no chunks.
      boolean chunked = head.protocolVersion().equals(HttpVersion.HTTP_1_1);
      keepAlive &= chunked;
      HttpUtil.setTransferEncodingChunked(reply, chunked);
      describe(reply, "text/event-stream; charset=utf-8");
      channel.write(reply);
    }
    channel.writeAndFlush(
        new DefaultHttpContent(Unpooled.copiedBuffer("data: " + data + "\n\n", UTF_8)));
  }

  private void describe(HttpResponse reply, String type) {
    keepAlive &= !connection.isPipelined();
    reply.headers().set("Content-Type", type).set("Connection", keepAlive ? "keep-alive" : "close");
    shared.application().headers(withoutBody).forEach(reply.headers()::set);
  }

  private void end(int status, HttpContent last) {
    settle(status);
    connection.closeAfter(shared.limits().transfer());
    channel
        .writeAndFlush(last)
        .addListener(
            _ -> {
              written = true;
              release();
              finishIfDone();
            });
  }

  void abandon() {
    if (!answered) {
      settle(LEFT);
    }
    release();
  }

  private void settle(int status) {
    answered = true;
    body = new ByteArrayOutputStream(0);
    if (worker != null) {
      worker.cancel(/* mayInterruptIfRunning= */ true);
    }
    long milliseconds = (System.nanoTime() - start) / 1_000_000;
    shared
        .log()
        .accept((route == null ? "-" : route.name()) + " " + status + " " + milliseconds + " ms");
  }

  private void release() {
    if (holdsPlace) {
      shared.admission().endRequest();
    }
    if (holdsLargePlace) {
      shared.admission().endLarge();
    }
    holdsPlace = false;
    holdsLargePlace = false;
  }

  private void finishIfDone() {
    if (received && written) {
      written = false;
      connection.finished(keepAlive);
    }
  }
}
