package trellis.server.http;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.SocketProtocolFamily;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpServerCodec;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.nio.channels.spi.SelectorProvider;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * Serves an application over HTTP/1.1. One thread does all reading and writing, so a slow client
 * holds no thread. It is built on Netty because the JDK's server cannot tell that a client has
 * left.
 */
public final class HttpServer implements AutoCloseable {
  private static final int MAX_HEAD_BYTES = 16 << 10;

  /** What all connections share. */
  record Shared(
      Application application,
      Limits limits,
      Admission admission,
      ExecutorService workers,
      Consumer<String> log) {}

  private final Shared shared;
  private final EventLoopGroup loop;
  private final Channel listener;

  /** Starts to listen. {@code log} gets a line for each request, with nothing that it sent. */
  public HttpServer(
      InetSocketAddress address, Application application, Limits limits, Consumer<String> log)
      throws IOException {
    // Not virtual threads: reading a long document would keep one on its carrier, and others off.
    ExecutorService workers =
        Executors.newCachedThreadPool(
            Thread.ofPlatform().name("trellis-request").daemon().factory());
    shared = new Shared(application, limits, new Admission(limits), workers, log);
    loop = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
    SocketProtocolFamily family =
        address.getAddress() instanceof Inet4Address
            ? SocketProtocolFamily.INET
            : SocketProtocolFamily.INET6;
    ChannelFuture bound =
        new ServerBootstrap()
            .group(loop)
            .channelFactory(() -> new NioServerSocketChannel(SelectorProvider.provider(), family))
            .childOption(
                ChannelOption.ALLOCATOR, new UnpooledByteBufAllocator(/* preferDirect= */ false))
            .childHandler(
                new ChannelInitializer<>() {
                  @Override
                  protected void initChannel(Channel channel) {
                    var heads =
                        new HttpDecoderConfig()
                            .setMaxInitialLineLength(MAX_HEAD_BYTES)
                            .setMaxHeaderSize(MAX_HEAD_BYTES);
                    channel
                        .pipeline()
                        .addLast(new HttpServerCodec(heads), new Connection(shared, channel));
                  }
                })
            .bind(address)
            .awaitUninterruptibly();
    listener = bound.channel();
    if (!bound.isSuccess()) {
      close();
      throw new IOException(bound.cause().getMessage(), bound.cause());
    }
  }

  public InetSocketAddress address() {
    return (InetSocketAddress) listener.localAddress();
  }

  /** Answers new work with 503, and returns when all that was accepted has been answered. */
  public void drain() throws InterruptedException {
    shared.admission().drain();
  }

  /** Closes every connection, which cancels its work. */
  @Override
  public void close() {
    loop.shutdownGracefully(0, 5, TimeUnit.SECONDS).awaitUninterruptibly();
    shared.workers().shutdownNow();
  }
}
