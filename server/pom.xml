<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>trellis</groupId>
    <artifactId>trellis</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>trellis-server</artifactId>
  <description>Serves models over HTTP, in the protocols of LibreTranslate and OpenAI.</description>

  <dependencies>
    <dependency>
      <groupId>trellis</groupId>
      <artifactId>trellis-nmt</artifactId>
    </dependency>
    <dependency>
      <groupId>io.netty</groupId>
      <artifactId>netty-codec-http</artifactId>
    </dependency>
    <dependency>
      <groupId>com.optimaize.languagedetector</groupId>
      <artifactId>language-detector</artifactId>
    </dependency>
  </dependencies>
</project>
