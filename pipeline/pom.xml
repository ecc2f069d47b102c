<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>trellis</groupId>
    <artifactId>trellis</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>trellis-pipeline</artifactId>
  <description>What all translation systems share: corpus, parsing, settings, scoring and translating.</description>

  <dependencies>
    <dependency>
      <groupId>trellis</groupId>
      <artifactId>trellis-engine</artifactId>
    </dependency>
    <dependency>
      <groupId>trellis</groupId>
      <artifactId>trellis-parsing</artifactId>
    </dependency>
    <dependency>
      <groupId>trellis</groupId>
      <artifactId>trellis-runs</artifactId>
    </dependency>
    <dependency>
      <groupId>trellis</groupId>
      <artifactId>trellis-text</artifactId>
    </dependency>
    <dependency>
      <groupId>it.unimi.dsi</groupId>
      <artifactId>fastutil-core</artifactId>
    </dependency>
  </dependencies>
</project>
