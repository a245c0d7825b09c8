<!-- Records a drive. Call mapping/save_map to build the map; with a bag, that happens at its end. -->
<launch>
  <arg name="map" default="" description="The map to write. Default: the parameter map_file."/>
  <arg name="extend" default=""
       description="true adds the drive to that map. Default: the parameter, false."/>
  <arg name="image_topic" default="" description="Image or CompressedImage. Default: the parameter."/>
  <arg name="params_file" default="$(find-pkg-share appearance_loc)/config/mapping.yaml"/>
  <arg name="namespace" default=""/>
  <arg name="bag" default="" description="A bag to replay and map."/>
  <arg name="use_sim_time" default="$(eval &quot;r''' $(var bag) '''.strip() != ''&quot;)"
       description="Default: true with a bag."/>
  <arg name="rviz" default="false"/>

  <group>
    <let name="replaying" value="$(eval &quot;r''' $(var bag) '''.strip() != ''&quot;)"/>
    <let name="name" value="mapping"/>
    <let name="recorded" value=""/>
    <let name="view" value="robot"/>
    <set_parameter name="extend" value="$(var extend)" if="$(eval &quot;'$(var extend)' != ''&quot;)"/>
    <include file="$(find-pkg-share appearance_loc)/launch/common.launch.xml"/>
    <node pkg="appearance_loc" exec="mapping_node" name="$(var name)" output="screen">
      <param name="use_sim_time" value="$(var use_sim_time)"/>
      <param name="finish_with_bag" value="$(var replaying)"/>
    </node>
  </group>
</launch>
