<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <!-- The parent only brings this project's checks. Yours needs just the first dependency. -->
  <parent>
    <groupId>trellis</groupId>
    <artifactId>trellis</artifactId>
    <version>0.1.0</version>
    <relativePath>../..</relativePath>
  </parent>
  <artifactId>trellis-example-language-model</artifactId>
  <description>Trains a small decoder-only language model, on the engine alone.</description>

  <dependencies>
    <dependency>
      <groupId>trellis</groupId>
      <artifactId>trellis-engine</artifactId>
      <version>0.1.0</version>
    </dependency>
    <dependency>
      <groupId>trellis</groupId>
      <artifactId>trellis-kernels</artifactId>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
