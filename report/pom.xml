<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>trellis</groupId>
    <artifactId>trellis</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>trellis-report</artifactId>
  <description>Self-contained HTML pages: their charts, and the report on training runs.</description>

  <dependencies>
    <dependency>
      <groupId>trellis</groupId>
      <artifactId>trellis-pipeline</artifactId>
    </dependency>
  </dependencies>
</project>
