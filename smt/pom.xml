<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>trellis</groupId>
    <artifactId>trellis</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>trellis-smt</artifactId>
  <description>Alignment, language models, tree-to-string templates, decoding and tuning.</description>

  <dependencies>
    <dependency>
      <groupId>trellis</groupId>
      <artifactId>trellis-parsing</artifactId>
    </dependency>
    <dependency>
      <groupId>trellis</groupId>
      <artifactId>trellis-pipeline</artifactId>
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
