package trellis.server.http;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.LastHttpContent;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One client's requests, one at a time. It keeps reading while a request is in work, and so learns
 * at once if the client leaves. All its methods run on the server's one thread for I/O.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A failed write closes the channel.
final class Connection extends SimpleChannelInboundHandler<HttpObject> {
  private final HttpServer.Shared shared;
  private final Channel channel;
  private boolean admitted;
  private @Nullable Exchange current;
  private @Nullable Future<?> deadline;

  /** Whether a request came before the last was answered. Its client will send it again. */
  private boolean pipelined;

  Connection(HttpServer.Shared shared, Channel channel) {
    this.shared = shared;
    this.channel = channel;
  }

  @Override
  public void channelActive(ChannelHandlerContext context) {
    admitted = shared.admission().connect();
    // One past the limit stays only long enough to be told so.
    closeAfter(admitted ? shared.limits().transfer() : Duration.ofSeconds(1));
  }

  @Override
  protected void channelRead0(ChannelHandlerContext context, HttpObject message) {
    if (message instanceof HttpRequest head) {
      pipelined |= current != null;
      if (!pipelined) {
        current = new Exchange(shared, this, channel, head);
        current.begin(admitted);
      }
    }
    Exchange exchange = current;
    if (exchange == null || pipelined) {
      return;
    }
    if (message.decoderResult().isFailure()) {
      exchange.malformed();
    } else if (message instanceof HttpContent content) {
      exchange.receive(content.content(), content instanceof LastHttpContent);
    }
  }

  /** The request has been read to its end, and its reply has been written. */
  void finished(boolean keepAlive) {
    current = null;
    if (keepAlive && !pipelined) {
      closeAfter(shared.limits().transfer());
    } else {
      pipelined = true; // Nothing more is to be read.
      channel.close();
    }
  }

  boolean isPipelined() {
    return pipelined;
  }

  void closeAfter(Duration time) {
    after(time, channel::close);
  }

  /** Sets the connection's one deadline. */
  void after(Duration time, Runnable action) {
    if (deadline != null) {
      deadline.cancel(false);
    }
    deadline =
        channel.isOpen()
            ? channel.eventLoop().schedule(action, time.toMillis(), TimeUnit.MILLISECONDS)
            : null;
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    shared.admission().disconnect();
    if (deadline != null) {
      deadline.cancel(false);
    }
    if (current != null) {
      current.abandon();
    }
  }

  /** A reset by the client, mostly. The default would log it. */
  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    channel.close();
  }
}
